package sqltext

import (
	"slices"
	"strings"
	"testing"

	pgquery "github.com/pganalyze/pg_query_go/v6"
	"pgregory.net/rapid"

	"pgjury/internal/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

func TestParse(t *testing.T) {
	type flags struct{ write, locks, ordered bool }
	for sql, want := range map[string]flags{
		"values (1)": {}, "table t": {}, "select * from (select 1 order by 1) s": {},
		"(select 1 order by 1)":              {ordered: true},
		"select 1 union select 2 order by 1": {ordered: true},
		"select (select 1 from t for share)": {locks: true},
		"select 1 into t union select 2":     {write: true},
		"explain select 1":                   {write: true},
		"begin":                              {write: true},
		"select * from (with u as (update t set a = 1 returning a) table u) s": {write: true},
	} {
		s, err := Parse(sql)
		if err != nil || (flags{s.Write, s.Locks, s.Ordered}) != want {
			t.Errorf("%s: got %+v, %v; want %+v", sql, s, err, want)
		}
	}
	if s, err := Parse("-- a\r\n select/* b /* c */ */'--;'\n  from t;; -- d"); err != nil || s.SQL != "select '--;'\n  from t" {
		t.Errorf("got %+v, %v", s, err)
	}
}

func TestParseErrors(t *testing.T) {
	for sql, want := range map[string]string{
		"; -- nothing":                  "found 0",
		"select 1; select 2":            "found 2",
		"select 1\x00; drop":            "NUL",
		"select '\xff'":                 "UTF-8",
		"selct 1":                       `syntax error at or near "selct"`,
		"select 'a":                     "unterminated quoted string",
		"select 1 /* a":                 "unterminated /* comment",
		strings.Repeat(" ", maxBytes+1): "too long",
	} {
		if _, err := Parse(sql); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: got %v, want %q", sql, err, want)
		}
	}
}

// Each shape is grown through the limit: the process must survive every size.
func TestNestingIsBounded(t *testing.T) {
	for _, shape := range [][3]string{
		{"", "1", "+1"}, {"+-", "1", ""}, {"not ", "a", ""}, {"", "a", "::t"}, {"", "a", " isnull"},
		{"f(1,", "1", ")"}, {"(select ", "1", ")"}, {"array[", "1", "]"}, {"(", "1", "+1+1+1+1+1+1+1+1)"},
		{"", "1,1", " union select 1,1"}, {"", "1 from a", " join b using (x,y)"}, {"case when a then ", "1", " end"},
	} {
		var err error
		for n := 10; n < 30000; n = n * 5 / 4 {
			if _, err = Parse("select " + strings.Repeat(shape[0], n) + shape[1] + strings.Repeat(shape[2], n)); err != nil && n < 150 {
				t.Errorf("%q × %d: %v", shape, n, err)
			}
		}
		if err == nil || !strings.Contains(err.Error(), "nested too deeply") {
			t.Errorf("%q: got %v", shape, err)
		}
	}
	for _, flat := range []string{"select 1 in (0" + strings.Repeat(",-1", 20000) + ")", "values (0,'')" + strings.Repeat(",(1,'a')", 5000)} {
		if _, err := Parse(flat); err != nil {
			t.Errorf("%.30s: %v", flat, err)
		}
	}
}

func TestLooksLikeRead(t *testing.T) {
	for want, statements := range map[bool][]string{
		true: {"SELECT top 3 `a` form t;", "selct 1", "selcet 1", "((select 1", "with a as (select 1) table a", "values (1",
			"select truncate(a, 2), t.delete, update from t", "select 'drop table t; ' -- delete", "select substring(a from 1 for 2)"},
		false: {"", "(", "set a = 1", "delete from t", "delet from t", "explain select 1", "select 1; select 2", "select 1 drop table t",
			"select * delete from t", "with a as (delete from t) select 1", "with a as (select 1) update t set a = 1",
			"select 1 into t", "select 1 for update", "select 1 for no key update", "select 1 lock in share mode",
			"select 'a", `select "a`, "select $$a", "select 1 /* /* */", `select e'\'`, "select \x00"},
	} {
		for _, sql := range statements {
			if LooksLikeRead(sql) != want {
				t.Errorf("%q: want %v", sql, want)
			}
		}
	}
}

func TestIsProbe(t *testing.T) {
	for _, c := range pgtest.MustFailCases() {
		if want := strings.Contains(c.Why, "probe") || strings.Contains(c.Why, "migration"); IsProbe(c.SQL) != (want || c.SQL == "select broken()") {
			t.Errorf("%s: want %v", c.SQL, want)
		}
	}
	for want, statements := range map[bool][]string{
		true: {`SELECT "MigrationId" FROM "__EFMigrationsHistory"`, "select id from migration_model", "select * from mdl_config",
			"selct;", "selct $1", "SELECT 1 FROM t;", "select a from t where (0 = 1)", "select a from t where false limit 1", "select cast('t' as regclass)",
			"select a from t fetch first 0 rows only", "select x from information_schema.tables", "select x from pg_class"},
		false: {"select a from t where 1=1", "select a from t limit 0, 10", "select 1, a from t", "select ifnull(null, 1)",
			"select a from t where b = 'limit 0'", "select a from t where 1=0 or b", "select a from t where b = false",
			"select a from t where exists (select 1 from u)", "select getdate() from t", "select migration from birds"},
	} {
		for _, sql := range statements {
			if IsProbe(sql) != want {
				t.Errorf("%q: want %v", sql, want)
			}
		}
	}
}

// literals returns the decoded strings, numbers and quoted identifiers of sql,
// in order. The text need not parse.
func literals(sql string) []string {
	var values []string
	for _, t := range Lex(sql) {
		if t.Kind == Number || t.Kind == String || t.Kind == QuotedName {
			values = append(values, t.Value())
		}
	}
	return values
}

func TestLiterals(t *testing.T) {
	got := literals("select 'a''b', E'\\x41\\n', $q$'$q$, U&'\\0042', N'c\\', 'd'\n'e', 1.5e-3, \"F\"\"\", $1, t1 -- 'no'")
	if want := []string{"a'b", "A\n", "'", "B", `c\`, "de", "1.5e-3", `F"`}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

var awkward = rapid.StringOf(rapid.RuneFrom([]rune("aZ1_ é'\"\\$;-/*\n")))

func TestQuotingAgreesWithPostgres(t *testing.T) {
	conn := pgtest.NewDB(t, "").Connect(t)
	names := rapid.OneOf(awkward, rapid.SampledFrom([]string{"user", "order", "name", "time", "left", "orders"}))
	rapid.Check(t, func(rt *rapid.T) {
		s := names.Draw(rt, "s")
		var value, ident string
		err := conn.QueryRow(t.Context(), "select "+QuoteLiteral(s)+", quote_ident($1)", s).Scan(&value, &ident)
		if err != nil || value != s || ident != QuoteIdent(s) {
			rt.Fatalf("got %q, %q, %v; ours is %q", value, ident, err, QuoteIdent(s))
		}
	})
}

func TestMask(t *testing.T) {
	known := func(name string) bool { return name == "Known" }
	for sql, want := range map[string]string{
		`select "Known", "Ada" /* Bo */ from t1 where a = 'x' or b = 'x' limit 5`: `select "Known", "value_1" from t1 where a = 'value_2' or b = 'value_2' limit 7300003`,
		`select e'\'', $a$x$a$, x'1F', date'2020', $1`:                            `select 'value_1', 'value_2', 'value_3', date 'value_4', $1`,
		`select 'O\'Brien', 'dogs\' home'`:                                        `select 'value_1', 'value_2'`,
		`select 'C:\', 'Ada' -- it's`:                                             `select 'value_1', 'value_2'`,
		`select nmae where a = Ada Byron and b in (Oslo, null) and c = t.id`:      `select nmae where a = value_1 value_2 and b in (value_3, null) and c = t.id`,
		`select value_1, 'never closed`:                                           `select value_1, 'value__1'`,
	} {
		if got := Mask(sql, known).SQL; got != want {
			t.Errorf("%s: got %s, want %s", sql, got, want)
		}
	}
}

func TestMaskable(t *testing.T) {
	for sql, want := range map[string]bool{
		`select 1 where a = 'it’s' and b @> c and d = 'O\'Brien'`: true,
		`select 1 where a = ‘Ada Byron’`:                          false,
		`select 1 where a = ada@example.com`:                      false,
		`select 1 where a = 'O'Brien' and b = 'D'Arcy'`:           false,
	} {
		if Maskable(sql) != want {
			t.Errorf("%s: want %v", sql, want)
		}
	}
	if got := Mask("where a = Ada", nil).Restore("where a = 'value_1'"); got != "where a = 'Ada'" {
		t.Errorf("got %s", got)
	}
}

func TestRestore(t *testing.T) {
	m := Mask(`select "it's", 'a"\', 30, x'1F'`, nil)
	for model, want := range map[string]string{
		m.SQL:                                    `select "it's", 'a"\', 30, x'1F'`,
		`'value_1', "value_2", VALUE_2`:          `'it''s', "a""\", 'a"\'`,
		`'%value_1%', interval '7300003 days'`:   `'%it''s%', interval '30 days'`,
		`date'value_2x', $$value_1$$ -- value_1`: `date E'a"\\x', 'it''s' -- value_1`,
		`'value_12', 173000030`:                  `'value_12', 173000030`,
		"e'x'\n value_2":                         "e'x'\n value_2", // would continue the escape string
	} {
		if got := m.Restore(model); got != want {
			t.Errorf("%s: got %s, want %s", model, got, want)
		}
	}
	if got := Mask(`select 'O\'Brien'`, nil).Restore(`'value_1'`); got != `'O''Brien'` {
		t.Errorf("got %s", got)
	}
}

func TestAValueStaysAValue(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		value := "v" + awkward.Draw(t, "value")
		quote := rapid.SampledFrom([]func(string) string{QuoteLiteral, doubleQuote}).Draw(t, "quote")
		form := rapid.SampledFrom([]string{`'value_1'`, `"value_1"`, `e'value_1'`, `$$value_1$$`, `value_1`}).Draw(t, "form")
		restored := Mask("select "+quote(value), nil).Restore("select " + form)
		if _, err := Parse(restored); err != nil || !slices.Equal(literals(restored), []string{value}) {
			t.Fatalf("got %s, %v", restored, err)
		}
	})
}

var seeds = []string{"select 'a'\n'b', e'\\'', $x$ $$ $x$, u&\"a\", 1.e5, .5 /* /* */ */ from t -- c\n where a=-1;",
	"with d as (delete from t returning *) select 1", "select x'1F', b'0''1', n'a', a[1:2], $1 for update", "select 'value_1', 7300001"}

// The bound on nesting, and masking, hold only if our tokens are the server's.
func FuzzParse(f *testing.F) {
	for _, sql := range seeds {
		f.Add(sql)
	}
	f.Fuzz(func(t *testing.T, sql string) {
		ReadBody(sql)
		IsProbe(sql)
		s, err := Parse(sql)
		if err != nil {
			return
		}
		if LooksLikeRead(sql) && (s.Write || s.Locks) {
			t.Fatal("a write looks like a read")
		}
		if again, err := Parse(s.SQL); err != nil || again.SQL != s.SQL {
			t.Fatalf("%q then gave %+v, %v", s.SQL, again, err)
		}
		scanned, err := pgquery.Scan(s.SQL)
		if err != nil {
			t.Fatal(err)
		}
		ours := Lex(s.SQL)
		for _, theirs := range scanned.GetTokens() {
			at := int(theirs.GetStart())
			i := slices.IndexFunc(ours, func(t Token) bool { return t.Start <= at && at < t.End() })
			if i < 0 || theirs.GetToken() == pgquery.Token_SCONST && ours[i].Kind != String ||
				theirs.GetToken() == pgquery.Token_IDENT && ours[i].Kind == String {
				t.Fatalf("%q: we disagree on %v", s.SQL, theirs)
			}
		}
	})
}

func FuzzMask(f *testing.F) {
	for _, sql := range seeds {
		f.Add(sql, `select 'value_1', "value_2"value_3, 7300005`)
	}
	f.Add("0A.", "0")
	f.Fuzz(func(t *testing.T, sql, model string) {
		LooksLikeRead(sql)
		m := Mask(sql, nil)
		if got := m.Restore(model); len(Lex(got)) != len(Lex(model)) {
			t.Fatalf("%q became %q", model, got)
		}
		for _, value := range literals(m.SQL) {
			if _, ok := m.byLabel[value]; !ok {
				t.Fatalf("%q shows %q", m.SQL, value)
			}
		}
		if _, err := Parse(sql); err == nil && !slices.Equal(literals(m.Restore(m.SQL)), literals(sql)) {
			t.Fatalf("%q came back as %q", m.SQL, m.Restore(m.SQL))
		}
	})
}

func BenchmarkParse(b *testing.B) {
	for b.Loop() {
		if _, err := Parse("select c.name, sum(o.total) from customers c join orders o on o.customer_id = c.id where c.city = 'Oslo' group by 1 order by 2 desc limit 5"); err != nil {
			b.Fatal(err)
		}
	}
}
