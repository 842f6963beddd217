package nl

import (
	"regexp"
	"strings"
)

var asksForHelp = regexp.MustCompile(`(?i)^help[?!.]*$`)

var forms = [][2]string{
	{"nl: QUESTION;", "answer with rows; also as /* nl: QUESTION */, which may hold an apostrophe"},
	{"nl: now by month;", "follow up on the last question; start with ... to make sure of that"},
	{"nl-sql: QUESTION;", "return the SQL, and do not run it"},
	{"nl-fix: COMPLAINT;", "fix the last statement, which is wrong or slow"},
	{"SELECT * FROM nl.ask($1);", "for programs: one jsonb value for each row"},
	{"SHOW nl.last;", "what each agent did for the last question"},
	{"SHOW nl.repairs;", "how many failing queries the proxy has repaired"},
}

// selectHelp returns SQL for the forms, and the settings with their values.
func selectHelp(current Settings) string {
	var rows []string
	add := func(form, meaning string) { rows = append(rows, "("+literal(form)+", "+literal(meaning)+")") }
	for _, form := range forms {
		add(form[0], form[1])
	}
	for _, name := range settingNames {
		add("SET nl."+name+" = '"+settings[name].show(current)+"';", settings[name].meaning)
	}
	return "SELECT * FROM (VALUES " + strings.Join(rows, ", ") + ") AS help (form, meaning)"
}
