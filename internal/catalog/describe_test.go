package catalog

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"pgregory.net/rapid"

	"pgjury/internal/pgtest"
)

func TestSchemaText(t *testing.T) {
	const want = `CREATE TABLE "OrderLine" (
 "orderId" int REFERENCES orders(id),
 "user" int,
 past status[], -- one of 'Open', 'PAID'
 PRIMARY KEY ("orderId", "user")
);
CREATE MATERIALIZED VIEW cities (
 town text -- e.g. 'IN', 'Lima', 'Oslo'
);
CREATE TABLE customers ( -- People who buy
 id int PRIMARY KEY,
 name varchar, -- e.g. 'Ada Lovelace', 'Cy'
 city text, -- of billing; e.g. 'Oslo', 'IN', 'Lima'
 profile jsonb, -- keys 'plan'
 password_hash text
);
CREATE TABLE orders (
 id int PRIMARY KEY,
 customer_id int REFERENCES customers(id),
 status status, -- one of 'Open', 'PAID'
 placed timestamptz
);
CREATE TABLE archive.orders (
 id int
);`
	s := newSession(t, shop)
	schema := s.load()
	for i, question := range []string{"orders from Oslo", "anything else"} {
		s.queries = nil
		if got := s.describe(schema, question, true).Schema; got != want {
			t.Errorf("got:\n%s\nwant:\n%s", got, want)
		}
		if i > 0 && len(s.queries) > 0 {
			t.Errorf("the second question ran %q", s.queries)
		}
	}
	for name, want := range map[string]bool{"OrderLine": true, "orderId": true, "archive": true, "orderline": false, "Oslo": false} {
		if schema.Has(name) != want {
			t.Errorf("Has(%q) = %v", name, !want)
		}
	}
}

func TestHints(t *testing.T) {
	s := newSession(t, shop+`DROP MATERIALIZED VIEW cities; CREATE TABLE 客户(城市 text); INSERT INTO 客户 VALUES ('北京市'), ('上海')`)
	schema := s.load()
	for question, want := range map[string]string{
		"who lives in OSLO?":     "customers.city = 'Oslo'",
		"who lives in IN?":       "customers.city = 'IN'",
		"the climate of cyprus":  "",
		"what did o'neil buy":    "customers.name = 'O''Neil'",
		"What did Lovelace buy?": "customers.name = 'Ada Lovelace'",
		"paid orders":            "'PAID' = ANY(\"OrderLine\".past)\norders.status = 'PAID'",
		"上海有多少客户":                `"客户"."城市" = '上海'`,
		"北京有多少客户":                `"客户"."城市" = '北京市'`,
	} {
		if got := s.describe(schema, question, true).Matches.hints(); got != want {
			t.Errorf("%s: got %q, want %q", question, got, want)
		}
	}
}

func TestHintsRecapTheLikeliestTables(t *testing.T) {
	s := newSession(t, `CREATE TABLE boats(id int, sail text); CREATE TABLE ports(id int, depth int);
		DO $$ BEGIN EXECUTE (SELECT 'CREATE TABLE logs(' || string_agg('c' || n || ' int', ', ') || ', wind int)' FROM generate_series(1, 30) n); END $$`)
	schema := s.load()
	for question, want := range map[string]string{"boats by sail": "boats(id, sail)", "why is the sky blue?": ""} {
		if got := s.describe(schema, question, false).Hints; got != want {
			t.Errorf("%s: got %q, want %q", question, got, want)
		}
	}
	expect(t, s.describe(schema, "wind in the logs", false).Hints, "logs(c1, ", "c19, wind, ...)", "!c20")
}

func TestWithoutValuesOnlyTheQuestionsWordsAreShown(t *testing.T) {
	s := newSession(t, shop+"INSERT INTO customers(id, name) VALUES (8, 'Kim'), (9, 'KIM'); CREATE VIEW guests AS SELECT 'oslo' AS city")
	schema := s.load()
	for range 2 {
		d := s.describe(schema, "paid orders of kim and Lovelace in oslo with a plan", false)
		expect(t, d.Schema+d.Hints, "!Oslo", "!plan", "!e.g.", "!Ada", "!Kim", "status = 'PAID'", "of billing", "profile jsonb",
			"customers.city = 'oslo'", "customers.name ILIKE '%lovelace%'", "lower(customers.name) = 'kim'")
		for sql, want := range map[string]string{
			"select from customers c where c.city not in ('x', 'oslo')":                  "'Oslo'",
			"select from orders where status = 'Paid'":                                   "'PAID'",
			"update customers set city = 'oslo' where city = 'oslo'":                     "= 'oslo' where city = 'Oslo'",
			"select from customers where city = 'OSLO' or name = 'kim'":                  "'OSLO' or name = 'kim'",
			"select from guests where city = 'oslo'":                                     "'oslo'",
			"select from customers, guests g where g.city = 'oslo'":                      "'oslo'",
			"select from (select lower(city) city from customers) c where city = 'oslo'": "'oslo'",
		} {
			expect(t, d.Matches.Respell(sql), want)
		}
		s.describe(schema, "", true) // kept samples must not show either
	}
}

func TestValuesAreFoundInALargeTableAtABoundedCost(t *testing.T) {
	db := pgtest.NewDB(t, `CREATE TABLE events(code text, kind varchar, note text);
		INSERT INTO events SELECT 'C' || n, CASE WHEN n > 150000 THEN 'Paid Out' ELSE 'open' END, 'N' || n FROM generate_series(1, 300000) n;
		CREATE INDEX ON events(code); ANALYZE events`)
	s := open(t, db, "BEGIN")
	hints := s.describe(s.load(), "was c299999, n5000 or n299999 paid out?", true).Hints
	expect(t, hints, "code = 'C299999'", "kind = 'Paid Out'", "note = 'N5000'", "!N299999")
	rows, err := s.Query(t.Context(), "SELECT pg_stat_get_xact_tuples_returned('events'::regclass) <= $1", fmt.Sprint(maxRows+maxScanned))
	if err != nil || rows[0][0] != "t" {
		t.Errorf("too many rows were read: %v", err)
	}
}

func TestPartOfANameIsFoundBeyondTheSample(t *testing.T) {
	s := newSession(t, `DO $$ BEGIN EXECUTE (SELECT 'CREATE TABLE accounts AS SELECT ' || string_agg('n::text c' || i, ', ') ||
			' FROM generate_series(1, 3000) n' FROM generate_series(1, 30) i); END $$;
		CREATE TABLE tracks AS SELECT CASE n WHEN 3000 THEN 'Stairway To Heaven' ELSE 'T' || n END AS title
		FROM generate_series(1, 10000) n; ANALYZE tracks`)
	expect(t, s.describe(s.load(), "who wrote the track Stairway?", true).Hints, "tracks.title = 'Stairway To Heaven'")
}

func TestOnlyWhatTheRoleMaySelect(t *testing.T) {
	s := newSession(t, shop+`CREATE ROLE $role;
		GRANT SELECT (name) ON customers TO $role; GRANT SELECT ON orders, archive.orders TO $role;
		GRANT INSERT ON "OrderLine" TO $role; SET ROLE $role`)
	expect(t, s.text(), "'Ada Lovelace'", "customer_id int,", "!REFERENCES", "!city", "!billing", "!OrderLine", "!archive", "!cities")
	if s.load().Has("city") {
		t.Error("Has knows a hidden column")
	}
}

func TestKindsOfRelation(t *testing.T) {
	db := pgtest.NewDB(t, `
		CREATE TABLE events(day int, kind text) PARTITION BY LIST (day);
		CREATE TABLE events_1 PARTITION OF events FOR VALUES IN (1); INSERT INTO events VALUES (1, 'click');
		CREATE TABLE guarded AS SELECT 'hidden' AS a; ALTER TABLE guarded ENABLE ROW LEVEL SECURITY;
		CREATE VIEW filtered AS SELECT 'hidden' AS a;
		CREATE EXTENSION file_fdw; CREATE SERVER files FOREIGN DATA WRAPPER file_fdw;
		CREATE FOREIGN TABLE remote(a text) SERVER files OPTIONS (program 'echo hidden');
		CREATE TABLE mixed(a text) PARTITION BY LIST (a);
		CREATE FOREIGN TABLE mixed_1 PARTITION OF mixed DEFAULT SERVER files OPTIONS (program 'echo hidden');
		CREATE TABLE parent(a text); CREATE TABLE no_columns();
		CREATE TABLE owned(a int); ALTER EXTENSION file_fdw ADD TABLE owned`)
	open(t, db, "CREATE TEMP TABLE theirs(a int)")
	s := open(t, db, "CREATE TEMP TABLE mine() INHERITS (parent); INSERT INTO mine VALUES ('hidden')")
	expect(t, s.text(), "TABLE events (", "'click'", "TABLE guarded", "VIEW filtered", "FOREIGN TABLE remote", "TABLE mixed (",
		"TABLE mine", "!hidden", "!events_1", "!mixed_1", "!owned", "!theirs", "!pg_")
	s.exec("CREATE ROLE $role; GRANT SELECT ON events_1 TO $role; SET ROLE $role")
	expect(t, s.text(), "TABLE events_1 (", "!TABLE events (")
}

func TestLockedAndFailingTablesHaveNoExamples(t *testing.T) {
	db := pgtest.NewDB(t, shop+"CREATE MATERIALIZED VIEW unfilled AS SELECT 'x' AS a WITH NO DATA")
	open(t, db, "BEGIN; LOCK customers")
	s := open(t, db, "")
	expect(t, s.text(), "town text -- e.g.", "VIEW unfilled", "TABLE customers", "!Ada")
	expect(t, strings.Join(s.queries, "\n"), "!public.customers")
}

type querierFunc func(context.Context, string, ...string) ([][]string, error)

func (f querierFunc) Query(ctx context.Context, sql string, args ...string) ([][]string, error) {
	return f(ctx, sql, args...)
}

func TestCancelledSamplingIsNotRemembered(t *testing.T) {
	s := newSession(t, shop)
	schema := s.load()
	ctx, cancel := context.WithCancel(t.Context())
	_, err := schema.Describe(ctx, querierFunc(func(ctx context.Context, sql string, args ...string) ([][]string, error) {
		defer cancel()
		return s.Query(ctx, sql, args...)
	}), Request{Values: true})
	if !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v", err)
	}
	expect(t, s.describe(schema, "", true).Schema, "'Oslo'")
}

func TestConnectionsShareASchema(t *testing.T) {
	db := pgtest.NewDB(t, shop)
	schema, texts := open(t, db, "").load(), make([]string, 4)
	var wg sync.WaitGroup
	for i := range texts {
		s := open(t, db, "")
		wg.Go(func() { texts[i] = s.describe(schema, "Oslo", true).Schema })
	}
	if wg.Wait(); len(slices.Compact(texts)) != 1 {
		t.Errorf("descriptions differ: %q", texts)
	}
}

func TestOddTextStaysOnItsLine(t *testing.T) {
	s := newSession(t, "CREATE TABLE \"a\n@ = %s\"(\"b\n\\\" text, long text);"+
		"INSERT INTO \"a\n@ = %s\" VALUES (E'x\\n);', repeat('y', 1000000));"+
		"COMMENT ON TABLE \"a\n@ = %s\" IS '"+strings.Repeat("z\r\n", 1000)+"'")
	text := s.text()
	expect(t, text, `U&"a\000A@ = %s"`, `U&"b\000A\005C"`, `U&'x\000A);'`, "!yyy", "…")
	if strings.Count(text, "\n") != 3 || len(text) > 300 {
		t.Errorf("got:\n%s", text)
	}
}

func TestLiteralsReadBackAsWritten(t *testing.T) {
	s := newSession(t, "")
	rapid.Check(t, func(t *rapid.T) {
		value := strings.ReplaceAll(rapid.String().Draw(t, "value"), "\x00", `\'`)
		rows, err := s.Query(t.Context(), "SELECT "+literal(value))
		if err != nil || rows[0][0] != value || strings.ContainsAny(literal(value), "\r\n") {
			t.Fatalf("%s gave %q, %v", literal(value), rows, err)
		}
	})
}

// largeSchema makes 1,000 tables of no interest, and a few to find among them.
func largeSchema(t testing.TB) *session {
	s := newSession(t, shop+`CREATE TABLE salesorderheader(duedate date); CREATE TABLE 销售订单(金额 int); CREATE TABLE 书(a int);
		CREATE TABLE "SupportTicket"(a int); CREATE TABLE t17(a int); COMMENT ON TABLE t17 IS 'Refunds'`)
	var ddl, wide strings.Builder
	for i := range 1000 {
		fmt.Fprintf(&ddl, "CREATE TABLE ledger_%d(id int, name varchar(9), amount int, created date);", i)
		fmt.Fprintf(&wide, "reading_%d int, ", i)
	}
	s.exec(ddl.String() + "CREATE TABLE wide(" + wide.String() + "humidity int, id int PRIMARY KEY)")
	return s
}

func TestLargeSchema(t *testing.T) {
	s := largeSchema(t)
	schema := s.load()
	for question, want := range map[string][]string{
		"names of customers in Oslo": {"TABLE customers (", "TABLE orders (", "'Oslo'", "-- Other tables: "},
		"open support tickets":       {`TABLE "SupportTicket" (`, "!TABLE ledger"},
		"sales by due date":          {"TABLE salesorderheader ("},
		"上个月的订单有多少":                  {`TABLE "销售订单" (`, "!TABLE ledger"},
		"有多少本书":                      {`TABLE "书" (`},
		"how many refunds":           {"TABLE t17 ("},
		"average humidity":           {"TABLE wide (", " humidity int", " id int PRIMARY KEY", "962 more columns"},
		"amounts in ledger 734":      {"TABLE ledger_734 ("},
	} {
		expect(t, s.describe(schema, question, true).Schema, want...)
	}
	expect(t, schema.More("Ledger_7, t17"), "TABLE ledger_7 (", "TABLE t17 (", "!ledger_70")
	expect(t, schema.More("something about humidity"), " humidity int")
	rapid.Check(t, func(t *rapid.T) {
		word := rapid.OneOf(rapid.String(), rapid.SampledFrom([]string{"ledger", "reading", "orders", "name", "Oslo"}))
		question := strings.Join(rapid.SliceOf(word).Draw(t, "question"), " ")
		if text := s.describe(schema, question, true).Schema; tokens(text) > schema.budget || !strings.HasPrefix(text, "CREATE") {
			t.Fatalf("%d tokens:\n%s", tokens(text), text)
		}
	})
}

func TestJoinPathsAreOffered(t *testing.T) {
	s := largeSchema(t)
	s.exec(`CREATE TABLE pilots(id int PRIMARY KEY); CREATE TABLE planes(id int PRIMARY KEY);
		CREATE TABLE x1(id int PRIMARY KEY, a int REFERENCES pilots); CREATE TABLE x2(a int REFERENCES x1, b int REFERENCES planes)`)
	d := s.describe(s.load(), "which pilots flew which planes?", true)
	if expect(t, d.Schema, "TABLE x1 (", "TABLE x2 (", "DESCRIBE"); d.Omitted < 1000 || len(d.Offered) > MaxOffered {
		t.Errorf("%d tables are offered and %d omitted", len(d.Offered), d.Omitted)
	}
}

func TestWhatIsLeftOutIsSaid(t *testing.T) {
	s := newSession(t, `CREATE TABLE a(n int); CREATE TABLE b(n int); CREATE TABLE c(n int); CREATE TABLE d(n int)`)
	expect(t, s.load().More("a, b, c, d"), "TABLE c (", "Other tables: d")
	for _, want := range []bool{false, true} {
		schema := s.load()
		if schema.budget = 50; s.describe(schema, "a", false).Terse != want {
			t.Errorf("Terse is not %v", want)
		}
		s.exec("COMMENT ON TABLE a IS '" + strings.Repeat("a long story ", 20) + "'")
	}
}

func TestExamplesGiveWayBeforeTablesDo(t *testing.T) {
	s := newSession(t, shop)
	schema := s.load()
	schema.budget = schema.tokens
	a, b := s.describe(schema, "Oslo", true), s.describe(schema, "archive", true)
	expect(t, a.Schema+a.Hints, "archive.orders", "!e.g.", "customers.city = 'Oslo'")
	if a.Schema != b.Schema {
		t.Error("the schema text depends on the question")
	}
}

func BenchmarkLargeSchema(b *testing.B) {
	s := largeSchema(b)
	for b.Loop() {
		s.describe(s.load(), "names of customers in Oslo", true)
	}
}
