package marker

import (
	"hash/maphash"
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

		"nl-fix: too slow;":                             {{Kind: Fix, Text: "too slow"}},
		"-- NL-Fix : wrong\r\ndelete from t":            {{Kind: Fix, Text: "wrong", SQL: "-- NL-Fix : wrong\r\ndelete from t"}},
		"\ufeffselect 1 /* nl-fix: wrong */;":           {{Kind: Fix, Text: "wrong", SQL: "select 1 /* nl-fix: wrong */"}},
		"set nl.k = 1; delete from t; -- nl-fix: wrong": {{Kind: Set, Name: "k", Text: "1"}, {Kind: Fix, Text: "wrong", SQL: "delete from t"}},
		"begin; delete from t; nl-fix: wrong":           {{Kind: Fix, Text: "wrong", SQL: "begin\n;delete from t"}},
		"/* nl-fix: wrong */ reset all; delete from t":  {{Kind: Fix, Text: "wrong", SQL: "/* nl-fix: wrong */ reset all\n;delete from t"}},
		"select '/* nl-fix: no */' -- prefix: no":       sql,

		"":                           nil,
		"-- ping":                    nil,
		" ; ; /* online: yes */":     nil,
		"select":                     sql,
		"select nl::text from t":     sql,
		"select '-- nl: no'":         sql,
		"select $a$;/* nl: no */$a$": sql,
		`select E'\'; nl: no'`:       sql,
		"select E'a' -- b\n'\\' /* nl-fix: no */'": sql,
		`select "; nl: no"`:                        sql,
		"/* nl: never closed":                      sql,
		"nlx: no":                                  sql,
		"set search_path = nl":                     sql,
		"set nl.k = 1, 2":                          sql,
		"-- nl: Dutch\nselect 1":                   {{Kind: SQL, Text: "Dutch"}},
		"select 1 /* nl: Dutch */":                 {{Kind: SQL, Text: "Dutch"}},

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

var seed = maphash.MakeSeed()

func TestShapeIgnoresOnlyLiteralsAndComments(t *testing.T) {
	want := Shape(seed, []byte("select a, b from t where c in (1) and d = 'x'"))
	for sql, same := range map[string]bool{
		"/* trace */ select a,b from t where c in (7, 8, 9) and d = 'y'": true,
		"select a, b from t where c in (1) and d = 5":                    false,
		"select a b from t where c in (1) and d = 'x'":                   false,
		"select b, a from t where c in (1) and d = 'x'":                  false,
	} {
		if got := Shape(seed, []byte(sql)); (got == want) != same {
			t.Errorf("%s: the same shape is %v", sql, !same)
		}
	}
}

func TestOrdinarySQLCostsNoAllocation(t *testing.T) {
	for _, sql := range []string{"SELECT 1", "/* app */ UPDATE t SET a = 1", "SET search_path = a", "-- ping"} {
		text := []byte(sql)
		if n := testing.AllocsPerRun(10, func() { First(text); Verb(text); Shape(seed, text) }); n > 0 {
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
	for _, text := range []string{"a /* nl-fix: b */", "-- nl: a\n-- b", "set local nl.k to '1'; show nl.k", "e'a'\n'\\'", "select $a$ ; $a$, e'\\''; /* /* */"} {
		f.Add([]byte(text))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		want := Empty
		if all := Split(text); slices.ContainsFunc(all, Statement.Complains) {
			want = Fix
		} else if len(all) > 0 {
			want = all[0].Kind
		}
		if got := First(text); got != want {
			t.Errorf("First is %v, and Split begins with %v", got, want)
		}
	})
}
