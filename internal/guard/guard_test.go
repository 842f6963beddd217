package guard_test

import (
	"context"
	_ "embed"
	"errors"
	"strings"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5"

	"pgjury/internal/guard"
	"pgjury/internal/pgtest"
	"pgjury/internal/sqltext"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

//go:embed testdata/schema.sql
var schema string

type database struct {
	conn    *pgx.Conn
	queries int
}

func open(t testing.TB, setup string) *database {
	return &database{conn: pgtest.NewDB(t, setup).Connect(t)}
}

func (d *database) Query(ctx context.Context, sql string, args ...string) ([][]string, error) {
	d.queries++
	var params [][]byte
	for _, arg := range args {
		params = append(params, []byte(arg))
	}
	result := d.conn.PgConn().ExecParams(ctx, sql, params, nil, nil, nil).Read()
	rows := make([][]string, len(result.Rows))
	for i, row := range result.Rows {
		for _, cell := range row {
			rows[i] = append(rows[i], string(cell))
		}
	}
	return rows, result.Err
}

func (d *database) check(t testing.TB, g *guard.Guard, sql string) (guard.Reach, error) {
	t.Helper()
	stmt, err := sqltext.Parse(sql)
	if err != nil {
		t.Fatalf("%s: %v", sql, err)
	}
	return g.Check(t.Context(), d, stmt)
}

// wantRefused also has the server parse sql, so that no case is refused for a typo.
func (d *database) wantRefused(t *testing.T, g *guard.Guard, sql, cause string) {
	t.Helper()
	if _, err := d.conn.PgConn().Prepare(t.Context(), "", sql, nil); err != nil {
		t.Errorf("%s: %v", sql, err)
	}
	_, err := d.check(t, g, sql)
	if refusal, ok := errors.AsType[*guard.Refusal](err); !ok || !strings.Contains(refusal.Error(), cause) {
		t.Errorf("%s: got %v, want a refusal that says %q", sql, err, cause)
	} else if strings.Contains(refusal.Error(), "4242") {
		t.Errorf("%s: the refusal quotes source: %v", sql, err)
	}
}

func TestSharedCases(t *testing.T) {
	db, g := open(t, pgtest.Cases), guard.New()
	for _, c := range pgtest.GuardCases() {
		stmt, err := sqltext.Parse(c.SQL)
		if err == nil {
			_, err = g.Check(t.Context(), db, stmt)
			if _, refused := errors.AsType[*guard.Refusal](err); err != nil && !refused {
				t.Fatal(err)
			}
		}
		if (err == nil) != c.Allowed {
			t.Errorf("%s: got %v, want allowed = %v", c.SQL, err, c.Allowed)
		}
	}
}

func TestHiddenEffectsAreRefused(t *testing.T) {
	db, g := open(t, pgtest.Cases+schema), guard.New()
	const lock = "pg_try_advisory_lock"
	for sql, cause := range map[string]string{
		"select * from (select * from orders for key share) o":          "locks rows",
		"select * from locked_orders":                                   "view locked_orders writes or locks",
		"select * from outer_view":                                      "view outer_view may reach function " + lock,
		"select * from view_of_operator":                                lock,
		"select * from view_of_row_comparison":                          lock,
		"select * from view_of_domain":                                  lock,
		"select * from view_of_aggregate":                               lock,
		"select * from view_of_xml":                                     "table_to_xml",
		"select * from elsewhere.customers":                             lock,
		"select pg_catalog.pg_try_advisory_lock(1, 2)":                  lock,
		"select table_to_xml('orders', true, true, '')":                 "table_to_xml",
		"select schema_to_xml_and_xmlschema('public', true, true, '')":  "schema_to_xml",
		"select * from ts_stat('select 1')":                             "ts_stat",
		"select ts_rewrite('a'::tsquery, 'select 1')":                   "ts_rewrite",
		"select * from crosstab('select 1') t(a text, b text)":          "crosstab",
		"select domain_in('1', 1, -1) is null":                          "domain_in",
		"select txid_current()":                                         "transaction ID",
		"select pg_current_xact_id()":                                   "transaction ID",
		"select setseed(0)":                                             "volatile",
		"select elsewhere.random()":                                     "volatile",
		"select g.pg_try_advisory_lock from unnest('{1}'::int8[]) g":    lock,
		"select unnest.pg_try_advisory_lock from unnest('{1}'::int8[])": lock,
		"select c.touch from customers c":                               "touch",
		"select (c).touch from customers c":                             "touch",
		"select 1 ### 2":                                                "operator ###",
		"select 1 operator(public.###) any(select 2)":                   lock,
		"select 1::date":                                                lock,
		"select '{1}'::int[]::date[]":                                   lock,
		"select length(mood) from moods":                                lock,
		"select * from levels where a in (b, b)":                        lock,
		"select greatest(p, p) from pairs":                              lock,
		"select 1::checked":                                             lock,
		"select checked(1)":                                             lock,
		"select (1).checked":                                            lock,
		"select '{1}'::checked_again[]":                                 lock,
		"select takes_checked(1)":                                       lock,
		"select json_populate_record(h, '{}') from holds_checked h":     lock,
		"select * from json_to_record('{}') r(a checked)":               lock,
		"select locking_sum(id) from orders":                            lock,
		"select locking_sum(id) over () from orders":                    lock,
		"select with_default()":                                         lock,
		"select stable_sql()":                                           lock,
		"select stable_atomic()":                                        lock,
		"select stable_plpgsql()":                                       lock,
		"select stable_field()":                                         lock,
		"select stable_operator()":                                      lock,
		"select stable_cast()":                                          lock,
		"select stable_reader()":                                        lock,
		"select stable_alias(1)":                                        "volatile",
		"select stable_dynamic()":                                       "at run time",
		"select stable_writer()":                                        "writes",
		"select stable_closer()":                                        "writes",
		"select stable_old_quotes()":                                    "quotes",
		"select stable_foreign()":                                       "written in other",
		"select 1 #!# 2":                                                "writes",
	} {
		db.wantRefused(t, g, sql, cause)
	}
}

func TestReadsPass(t *testing.T) {
	db, g := open(t, pgtest.Cases+schema), guard.New()
	for sql, filtered := range map[string]bool{
		"select name, sum(total) from customers c join orders o on o.customer_id = c.id group by 1": false,
		"select date_trunc('month', now()), to_char(current_date, 'YYYY'), age(now()), 1::text":     false,
		"select random(), clock_timestamp(), gen_random_uuid(), pg_sleep(0)":                        false,
		"select * from orders tablesample bernoulli (50)":                                           false,
		"select ts_rewrite('a'::tsquery, 'a', 'b')":                                                 false,
		"select nextval, n.nextval, n.setseed, n.lo_create, n.pg_notify from namesakes n":           false,
		"select n.nextval, g from namesakes n, generate_series(1, 2) g":                             false,
		"select max(email), similarity(min(email), 'a') from people where email like 'a%'":          false,
		"select tags -> 'a', akeys(tags) from people where email = 'A' and email::text <-> 'a' < 1": false,
		"select * from frozen": false,
		"table parted":         false,
		"select regexp_replace(email, 'a', 'b') from people": true,
		"select * from contacts":                             true,
		"select 1 #+# 2":                                     true,
		"select * from paid":                                 true,
		"select * from secured":                              true,
		"select * from remote":                               true,
		"select * from partly_remote":                        true,
		"select tidy(3), countdown(3)":                       true,
		"select current_setting('app.tenant', true)":         true,
		"select session_user":                                true,
		"select * from pg_locks, pg_sequences":               true,
		"select * from information_schema.columns":           true,
	} {
		if reach, err := db.check(t, g, sql); err != nil || reach.Filtered != filtered {
			t.Errorf("%s: got %+v, %v; want Filtered = %v", sql, reach, err, filtered)
		}
		if _, err := db.conn.PgConn().Prepare(t.Context(), "", sql, nil); err != nil {
			t.Errorf("%s: %v", sql, err)
		}
	}
}

func TestEverySystemRelationPasses(t *testing.T) {
	db, g := open(t, ""), guard.New()
	rows, err := db.Query(t.Context(), "select oid::regclass from pg_class where relkind in ('r', 'v')")
	if err != nil || len(rows) < 100 {
		t.Fatal(len(rows), err)
	}
	for _, row := range rows {
		if _, err := db.check(t, g, "table "+row[0]); err != nil {
			t.Error(err)
		}
	}
}

func TestTemporaryObjects(t *testing.T) {
	db, g := open(t, ""), guard.New()
	if _, err := db.conn.Exec(t.Context(), "create temp table t(); create temp view v as select setseed(0)::text"); err != nil {
		t.Fatal(err)
	}
	if reach, err := db.check(t, g, "table t"); err != nil || !reach.Filtered {
		t.Errorf("got %+v, %v; want Filtered", reach, err)
	}
	db.wantRefused(t, g, "table v", "setseed")
	db.wantRefused(t, g, "table pg_temp.v", "setseed")
}

func TestCallThatNewerGrammarsTakeForSyntax(t *testing.T) {
	db := open(t, `create function "json_value"(jsonb, text) returns int return 1`)
	if _, err := db.check(t, guard.New(), "select json_value('{}'::jsonb, '$')"); err == nil || !strings.Contains(err.Error(), "volatile") {
		t.Errorf("got %v", err)
	}
}

func TestImplicitCastBetweenBuiltinTypes(t *testing.T) {
	db := open(t, `create function f(int) returns text language sql as 'select pg_try_advisory_lock($1)::varchar';
		create cast (int as text) with function f as implicit`)
	db.wantRefused(t, guard.New(), "select length(1)", "pg_try_advisory_lock")
}

func TestSearchPathCannotRedirectCatalogReads(t *testing.T) {
	db := open(t, pgtest.Cases+schema+`create schema trap;
		create table trap.pg_proc(); create table trap.pg_class(); create table trap.pg_type();
		create type trap.text as (); create type trap.oid as (); create type trap.name as ();
		create function trap.no(pg_catalog.oid, pg_catalog.oid) returns bool immutable return false;
		create operator trap.= (leftarg = pg_catalog.oid, rightarg = pg_catalog.oid, function = trap.no)`)
	if _, err := db.conn.Exec(t.Context(), "set search_path = trap, public, pg_catalog; set role pg_read_all_data"); err != nil {
		t.Fatal(err)
	}
	for _, sql := range []string{"table outer_view", "select 1 ### 2", "select 1::checked", "select 1::date", "select locking_sum(1)"} {
		db.wantRefused(t, guard.New(), sql, "pg_try_advisory_lock")
	}
}

const report = "select c.name, sum(o.total), now() from customers c join orders o on o.customer_id = c.id group by 1"

func TestVerdictsAreRememberedButErrorsAreNot(t *testing.T) {
	db, g := open(t, pgtest.Cases), guard.New()
	stmt, _ := sqltext.Parse(report)
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := g.Check(cancelled, db, stmt); !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v, want the Querier's error", err)
	}
	for _, most := range []int{4, 0} {
		db.queries = 0
		if _, err := g.Check(t.Context(), db, stmt); err != nil || db.queries > most {
			t.Errorf("got %v after %d queries, want at most %d", err, db.queries, most)
		}
	}
}

func TestConnectionsShareAGuard(t *testing.T) {
	server, g := pgtest.NewDB(t, pgtest.Cases), guard.New()
	var wg sync.WaitGroup
	for range 4 {
		db := &database{conn: server.Connect(t)}
		wg.Go(func() { db.wantRefused(t, g, "table adds_an_order", "add_order") })
	}
	wg.Wait()
}

func BenchmarkCheck(b *testing.B) {
	db, warm := open(b, pgtest.Cases), guard.New()
	for name, get := range map[string]func() *guard.Guard{"fresh": guard.New, "remembered": func() *guard.Guard { return warm }} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				if _, err := db.check(b, get(), report); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
