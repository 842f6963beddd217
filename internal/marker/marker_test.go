package marker

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestSplit(t *testing.T) {
	ask := func(text string) []Statement { return []Statement{{Kind: Ask, Text: text}} }
	sql := []Statement{{Kind: SQL}}
	for text, want := range map[string][]Statement{
		"-- nl: how many?":                          ask("how many?"),
		"--NL :how many?;\r\n;":                     ask("how many?"),
		"\ufeff-- nl: how\r\n\r\n--  many?\r\n":     ask("how many?"),
		"/* nl: how\n many? */;":                    ask("how many?"),
		"/*nl: a /* nested */ one*/":                ask("a /* nested */ one"),
		"/* app */ /* nl: how many? */ /* trace */": ask("how many?"),
		"nl: what's Bo's; total -- in all ;":        ask("what's Bo's; total -- in all"),
		"SELECT /* nl: how many? */;":               ask("how many?"),
		"select\n-- nl: how many?\n;":               ask("how many?"),
		"Select nl: how many?":                      ask("how many?"),
		"nl:":                                       ask(""),
		"NL-SQL: how many?":                         {{Kind: AskSQL, Text: "how many?"}},

		"":                           nil,
		"-- ping":                    nil,
		" ; ; /* online: yes */":     nil,
		"select":                     sql,
		"select nl::text from t":     sql,
		"select '-- nl: no'":         sql,
		"select $a$;/* nl: no */$a$": sql,
		`select E'\'; nl: no'`:       sql,
		`select "; nl: no"`:          sql,
		"/* nl: never closed":        sql,
		"nlx: no":                    sql,
		"set search_path = nl":       sql,
		"set nl.k = 1, 2":            sql,
		"-- nl: Dutch\nselect 1":     {{Kind: SQL, Text: "Dutch"}},
		"select 1 /* nl: Dutch */":   {{Kind: SQL, Text: "Dutch"}},

		"SET nl.k = 3":                        {{Kind: Set, Name: "k", Text: "3"}},
		`set session "NL.Cache" to 'off';`:    {{Kind: Set, Name: "cache", Text: "off"}},
		"set local nl . timeout=-1.5s -- why": {{Kind: Set, Name: "timeout", Text: "-1.5s", Local: true}},
		"set nl.k to default":                 {{Kind: Reset, Name: "k"}},
		"show nl.last; reset nl.k; nl: q":     {{Kind: Show, Name: "last"}, {Kind: Reset, Name: "k"}, {Kind: Ask, Text: "q"}},
		"close all; RESET ALL; discard all":   {{Kind: SQL}, {Kind: ResetAll}, {Kind: ResetAll}},
	} {
		if got := Split([]byte(text)); !slices.Equal(got, want) {
			t.Errorf("%q: got %+v, want %+v", text, got, want)
		}
	}
}

func TestOrdinarySQLCostsNoAllocation(t *testing.T) {
	for _, sql := range []string{"SELECT 1", "/* app */ UPDATE t SET a = 1", "SET search_path = a", "-- ping"} {
		text := []byte(sql)
		if n := testing.AllocsPerRun(10, func() { First(text) }); n > 0 {
			t.Errorf("%q: %v allocations", sql, n)
		}
	}
}

func TestTextInALiteralNeverTriggers(t *testing.T) {
	pieces := rapid.SampledFrom([]string{"nl:", "-- nl: q", "/* nl: q */", ";", "'", `\`, "\n", "$$", " ", "set nl.k=1"})
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOf(pieces).Draw(t, "text"), "")
		sql := "select '" + strings.ReplaceAll(text, "'", "''") + "', $x$" + text + " $x$"
		if got := Split([]byte(sql)); !slices.Equal(got, []Statement{{Kind: SQL}}) {
			t.Fatalf("%q: got %+v", sql, got)
		}
	})
}

func FuzzFirstAgreesWithSplit(f *testing.F) {
	for _, seed := range []string{"-- nl: a\n-- b", "set local nl.k to '1'; show nl.k", "select $a$ ; $a$, e'\\''; /* /* */"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		want := Empty
		if all := Split(text); len(all) > 0 {
			want = all[0].Kind
		}
		if got := First(text); got != want {
			t.Errorf("First is %v, and Split begins with %v", got, want)
		}
	})
}
