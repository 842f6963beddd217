package dialect

import (
	"regexp"
	"strings"

	"pgjury/internal/sqltext"
)

// modifiers are those of SQLite's date functions. {t} is the time so far, and
// $1 and $2 are what the pattern captured.
var modifiers = []struct {
	pattern  *regexp.Regexp
	template string
}{
	{regexp.MustCompile(`^start of (day|month|year)$`), "date_trunc('$1', {t})"},
	{regexp.MustCompile(`^([-+]?\d+(?:\.\d+)?) +(day|hour|minute|second)s?$`), "({t} + INTERVAL '$1 $2')"},
	// A day beyond the end of the month runs over into the next.
	{monthsModifier, "(date_trunc('month', {t}) + INTERVAL '$1 $2' + ({t} - date_trunc('month', {t})))"},
	{regexp.MustCompile(`^weekday ([0-6])$`), "({t} + ($1 + 7 - extract(dow FROM {t}))::int % 7 * INTERVAL '1 day')"},
}

var (
	monthsModifier = regexp.MustCompile(`^([-+]?\d+) +(month|year)s?$`)
	// The end of a modifier that is put together with ||.
	computedModifier = regexp.MustCompile(`^' (day|hour|minute|second)s?'$`)
)

// modify returns the timestamp that a time value and its modifiers stand for, or "".
func (c *call) modify(args []expr) string {
	t, args := c.timeValue(args)
	atMonthStart := false
	for _, arg := range args {
		s, constant := c.constant(arg)
		s = strings.ToLower(s)
		switch {
		case t == "" || len(t) > maxOutput:
			return ""
		case !constant && arg.op == "||" && computedModifier.MatchString(c.key(arg.to-1)):
			t = "(" + t + " + " + c.operand(arg) + "::interval)"
		case atMonthStart && monthsModifier.MatchString(s):
			t = "(" + t + " + INTERVAL '" + s + "')"
			continue
		default:
			t = applyModifier(t, s)
		}
		atMonthStart = s == "start of month" || s == "start of year"
	}
	return t
}

func applyModifier(t, modifier string) string {
	for _, m := range modifiers {
		if m.pattern.MatchString(modifier) {
			return strings.ReplaceAll(m.pattern.ReplaceAllString(modifier, m.template), "{t}", t)
		}
	}
	return ""
}

// timeValue reads the first argument, with a modifier that says how to.
func (c *call) timeValue(args []expr) (t string, rest []expr) {
	says := func(i int, word string) bool {
		if i >= len(args) {
			return false
		}
		s, ok := c.constant(args[i])
		return ok && strings.EqualFold(s, word)
	}
	switch {
	case len(args) == 0:
		return "localtimestamp", nil
	case says(0, "now") && says(1, "localtime"):
		return "localtimestamp", args[2:]
	case says(0, "now"):
		return "localtimestamp", args[1:]
	case strings.Contains(c.textOf(args[0]), "random()"), args[0].kind.is(number) && !says(1, "unixepoch"):
		return "", nil
	case says(1, "unixepoch"):
		return "(to_timestamp(" + c.textOf(args[0]) + ") AT TIME ZONE 'UTC')", args[2:]
	case c.has(args[0].from, sqltext.String) && !c.isTime(args[0]) && args[0].op == "":
		return "", nil
	}
	return c.cast(args[0], "timestamp"), args[1:]
}

// modified is the rewrite that puts the modified time into a template, for {t}.
func modified(template string, k kind) rewrite {
	return func(c *call) (string, kind) {
		if t := c.modify(c.args); t != "" {
			return strings.ReplaceAll(template, "{t}", t), k
		}
		return "", 0
	}
}

func sqliteDate(c *call) (string, kind) {
	if len(c.args) == 1 { // Postgres has date(x), and reads 'now' when it parses
		if s, _ := c.constant(c.args[0]); s == "now" && c.in == sqlite {
			return "current_date", date
		}
		return "", 0
	}
	return modified("{t}::date", date)(c)
}

func strftime(c *call) (string, kind) {
	s, _ := c.constant(c.args[0])
	template, k := sqliteFormat.template(s)
	t := c.modify(c.args[1:])
	if t == "" || len(t)*len(s) > maxWork {
		return "", 0
	}
	return strings.ReplaceAll(template, "{1:timestamp}", t), k
}
