package ensemble

import (
	"strings"
	"testing"
)

func TestAgentLoop(t *testing.T) {
	try := func(sql string) string { return fenced("-- trial\n" + sql) }
	for name, c := range map[string]struct {
		replies []string
		outcome Outcome
		sql     string
		calls   int
		told    string // in the last request
	}{
		"submits at once":             {[]string{rows("a")}, Answered, "SELECT a", 1, "how many?"},
		"is mended without a turn":    {[]string{rows("slip")}, Answered, "SELECT a", 1, "how many?"},
		"corrects an error":           {[]string{rows("bad"), rows("a")}, Answered, "SELECT a", 2, "no column bad"},
		"reads a trial's result":      {[]string{try("SELECT xy"), rows("a")}, Answered, "SELECT a", 2, "rows xy"},
		"reads a trial's error":       {[]string{try("SELECT bad"), rows("a")}, Answered, "SELECT a", 2, "no column bad"},
		"is asked again for SQL":      {[]string{"There are 42.", rows("a")}, Answered, "SELECT a", 2, askForSQL},
		"submits on its last turn":    {[]string{try("SELECT x"), try("SELECT y"), try("SELECT a"), rows("a")}, Answered, "SELECT a", maxTurns, askToFinish},
		"only explores":               {[]string{try("SELECT x")}, Failed, "", maxTurns, askToFinish},
		"only talks":                  {[]string{"There are 42."}, Failed, "", 2, askForSQL},
		"gives up at its third error": {[]string{rows("bad1"), rows("bad2"), rows("bad3"), rows("a")}, Failed, "SELECT bad3", 3, "no column bad2"},
		"repeats its failing query":   {[]string{rows("bad")}, Failed, "SELECT bad", 2, "no column bad"},
		"is not coaxed from a write":  {[]string{fenced("DELETE FROM t"), rows("a")}, Wrote, "DELETE FROM t", 1, "how many?"},
		"repeats its error":           {[]string{rows("bad x"), rows("bad y"), rows("a")}, Failed, "SELECT bad y", 2, "no column bad"},
		"rambles until cut off":       {[]string{"```sql\nSELECT" + strings.Repeat(" a,", 99), rows("a")}, Failed, "", 1, "how many?"},
		"declines":                    {[]string{"UNANSWERABLE: no prices"}, Declined, "", 1, "how many?"},
	} {
		t.Run(name, func(t *testing.T) {
			s := &script{agents: [][]string{c.replies}}
			v, err := decide(t, s)
			if a := v.Agents[0]; a.Outcome != c.outcome || a.SQL != c.sql || a.Usage.Completion != c.calls {
				t.Errorf("got %s %q in %d calls, want %s %q in %d", a.Outcome, a.SQL, a.Usage.Completion, c.outcome, c.sql, c.calls)
			}
			if (err == nil) != (c.outcome == Answered) {
				t.Errorf("got error %v", err)
			}
			if last := lastMessage(s.requests[len(s.requests)-1].Messages); !strings.Contains(last, c.told) {
				t.Errorf("the last prompt lacks %q:\n%s", c.told, last)
			}
		})
	}
}

func TestCutOffAgentGetsMoreRoom(t *testing.T) {
	s := &script{agents: [][]string{{"```sql\nSELECT x,", rows("a")}}}
	v, err := decide(t, s)
	if err != nil || v.SQL != "SELECT a" || s.requests[1].MaxTokens <= s.requests[0].MaxTokens {
		t.Errorf("got %q, %v", v.SQL, err)
	}
}
