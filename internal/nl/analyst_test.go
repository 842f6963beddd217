package nl_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"pgjury/ensemble"
	"pgjury/internal/catalog"
	"pgjury/internal/knowledge"
	"pgjury/internal/nl"
	"pgjury/internal/pgtest"
	"pgjury/internal/proxytest"
	"pgjury/wire"
)

func TestFollowUps(t *testing.T) {
	const inOslo, byName = "select count(*) from customers where city = 'Oslo'", "select min(name) from customers where city = 'value_1'"
	f := start(t, "")
	s := f.connect()
	f.submit(inOslo)
	s.run("nl: how many live in the north?")
	f.submit(byName)
	s.expect("nl: now the first by name", "Ada")
	contains(t, f.shown(), "city = 'value_1'", "Question: how many live in the north; now the first by name")
	contains(t, s.notices[len(s.notices)-1], "as a follow-up to: how many live in the north?")
	lacks(t, f.shown(), "Oslo")
	if f.ask(s, "nl: now the first by name", "Ada") {
		t.Error("asking again followed up on itself")
	}

	other := f.connect()
	f.submit(countOrders)
	other.run("nl: how many orders are there?")
	f.submit("select max(name) from customers")
	other.expect("nl: now the first by name", "Cy")
	if f.ask(other, "nl: how many live in the north?", "2") {
		t.Error("a question that stands alone was not cached apart from its conversation")
	}

	other.run("discard all")
	f.submit(countOrders)
	other.run("nl: only the latest")
	lacks(t, f.shown(), "north")
}

func TestAFragmentGoesOnWithTheQuestion(t *testing.T) {
	f := start(t, "")
	s := f.connect("nl.k=1")
	f.submit(countOrders)
	for _, question := range []string{"how many orders?", "now by month", "in Oslo", "no, by year"} {
		s.run("nl: " + question)
	}
	contains(t, f.shown(), "Question: how many orders by month in Oslo; no, by year")
	for _, followUp := range []string{"now in 2024", "now for each customer, what is the total?"} {
		s.run("nl: orders in 2023")
		s.run("nl: " + followUp)
		contains(t, f.shown(), "Question: orders in 2023; "+followUp)
	}
}

func TestWhatFollowsUp(t *testing.T) {
	f := start(t, "")
	s := f.connect("nl.k=1")
	f.submit(countOrders)
	for question, want := range map[string]bool{
		"now by month": true, "no,exclude refunds": true, "By country?": true, "count them": true, "... nur Oslo": true, "top 5": true,
		"How many work in IT?": false, "No. of orders": false, "Same-day deliveries": false, "Notícias por dia": false,
		"top 5 客户": false, "In 2023, how many orders?": false, "help 订单": false,
	} {
		s.run("nl: all orders")
		if s.run("nl: " + question); strings.Contains(s.notices[len(s.notices)-1], "follow-up") != want {
			t.Errorf("%s: got %s", question, s.notices[len(s.notices)-1])
		}
	}
}

func TestAPreparedFollowUpFollowsTheLatestQuestion(t *testing.T) {
	f := start(t, "")
	f.play(func(_ context.Context, chat []ensemble.Message) (string, error) {
		if strings.Contains(chat[len(chat)-1].Content, "the orders") {
			return fenced(countOrders), nil
		}
		return fenced("select count(*) from customers"), nil
	})
	conn, err := pgx.Connect(t.Context(), f.url())
	proxytest.Check(t, err)
	defer conn.Close(t.Context())
	got := ""
	for _, question := range []string{"the orders", "now count them", "the customers", "now count them", "the orders", "now count them"} {
		var n int
		proxytest.Check(t, conn.QueryRow(t.Context(), "nl: "+question).Scan(&n))
		got += fmt.Sprint(n)
	}
	contains(t, got, "443344")
}

func TestAChangeComesBackWithItsRealValues(t *testing.T) {
	f := start(t, "")
	s := f.connect()
	f.submit("select name from customers where id > 1")
	s.run("nl: the late customers")
	f.submit("delete from customers where id > 7300001 and city = 'oslo'")
	s.expect("nl-sql: now delete those in oslo", "delete from customers where id > 1 and city = 'Oslo'")
}

func TestAGuessedKeyIsRefused(t *testing.T) {
	f := start(t, "")
	s := f.connect()
	f.submit("select count(*) from orders where customer_id = 1", "select count(*) from orders where customer_id = (select id from customers where name = 'bo')")
	s.expect("nl: how many orders has Bo?", "1")
	s.expect("nl: how many orders has Ada, customer 1?", "2")
}

func TestAskTakesItsQuestionAsAParameter(t *testing.T) {
	f := start(t, "")
	for _, mode := range []string{"cache_statement", "describe_exec", "exec", "simple_protocol"} {
		conn, err := pgx.Connect(t.Context(), f.url("default_query_exec_mode="+mode, "nl.cache=off"))
		proxytest.Check(t, err)
		defer conn.Close(t.Context())
		for sql, want := range map[string]string{
			"select name, id as answer, id + 1 as answer from customers order by id desc limit 2": "[map[answer:3 answer_2:4 name:Cy] map[answer:2 answer_2:3 name:Bo]]",
			"select id from customers where false":                                                "[]",
		} {
			f.submit(sql)
			rows, _ := conn.Query(t.Context(), "SELECT * FROM nl.ask($1)", "now it's */ \\ me;\n DROP TABLE orders")
			if got, err := pgx.CollectRows(rows, pgx.RowTo[map[string]any]); fmt.Sprint(got) != want {
				t.Errorf("%s: got %v, %v", mode, got, err)
			}
			contains(t, f.shown(), "Question: now it's */ \\ me; DROP TABLE orders")
		}
		f.submit("delete from orders")
		if _, err := conn.Exec(t.Context(), "select nl.ask($1::text);", "remove them"); err == nil || !strings.Contains(err.Error(), "25006") {
			t.Errorf("%s: got %v", mode, err)
		}
	}
	s := f.connect()
	s.fails("select * from nl.ask($1)", "42P02")
	s.fails("select * from nl.ask('')", "42601")
	for _, sql := range []string{"select * from nl.ask('who?') limit 1", "select NL.ask(null)"} {
		contains(t, s.fails(sql, "3F000").Hint, "only the whole statement")
	}
	s.expect(countOrders, "4")
}

func TestAQuestionIsNotShownItsOwnCheckedSQL(t *testing.T) {
	dir := t.TempDir()
	proxytest.Check(t, os.WriteFile(filepath.Join(dir, "q.sql"), []byte("-- nl: how many orders are there?\n-- nl: all orders\nselect count(id) from orders"), 0o600))
	folder, err := knowledge.Open(dir)
	proxytest.Check(t, err)
	f := &fixture{t: t, db: pgtest.NewDB(t, pgtest.Cases)}
	service := nl.New(nl.Config{Model: f, Knowledge: folder, Defaults: nl.Settings{K: 1, Timeout: time.Minute}, MaxK: 1, MaxTimeout: time.Hour})
	f.address = proxytest.Start(t, &wire.Server{NewHandler: func(params map[string]string) wire.Handler {
		return service.NewExperiment(params, &nl.Experiment{Adjust: func(*ensemble.Jury) {}, Observe: func(*ensemble.Verdict) {}})
	}}, f.db.URL())
	f.submit(countOrders)
	f.connect().expect("nl: how many orders are there?", "4")
	lacks(t, f.shown(), "count(id)")
	f.connect().expect("nl: count all orders", "4")
	contains(t, f.shown(), "count(id)")
}

func TestHelpNeedsNoModel(t *testing.T) {
	contains(t, start(t, "", noModel).connect("nl.k=3").run("NL: Help?"), "nl-sql:", "nl.ask", "SET nl.k = '3'", "nl.repair_timeout")
}

func TestKnowledge(t *testing.T) {
	dir := t.TempDir()
	write := func(name, text string) {
		proxytest.Check(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	write("terms.md", "# Northerners\nThose in the capital.\n# Churn\nNo recent order.")
	write("q.sql", "-- nl: How many northerners?\nselect count(*) from customers where city = 'Oslo'\n"+
		"-- nl: northerners on the payroll\nselect * from payroll\n-- nl: the lucky one\nselect setseed(0)")
	f := start(t, "", func(config *nl.Config) {
		var err error
		config.Knowledge, err = knowledge.Open(dir)
		proxytest.Check(t, err)
	})
	s := f.connect()
	f.submit("select min(name) from customers where city = 'value_1'")
	if f.ask(s, "nl: how many northerners", "2") {
		t.Error("the model was called for a checked question")
	}
	contains(t, s.notices[0], "q.sql:1")
	s.fails("nl: the lucky one", "25006")
	s.expect("nl: the first of the northerners", "Ada")
	contains(t, f.shown(), "Northerners: Those in the capital.", "Question: How many northerners?")
	lacks(t, f.shown(), "Churn", "payroll", "Oslo")

	write("terms.md", "Northerners live far away.")
	f.submit("select max(name) from customers")
	proxytest.Eventually(t, "the note is read again", func() bool { return s.run("nl: the first of the northerners") == "Cy" })
	write("q.sql", "-- nl: half written\nselect from where")
	proxytest.Eventually(t, "the fault is reported", func() bool {
		s.expect("nl: how many northerners", "2")
		return strings.Contains(strings.Join(s.notices, ""), "earlier knowledge: q.sql:1")
	})
}

func TestHiddenTablesAndColumnsNeverReachTheModel(t *testing.T) {
	const setup = `create table people(id int primary key, nick text, ssn text); insert into people values (1, 'Al', 'PLANTED');
		create table heirs() inherits (people);
		create table vault(owner int references people, pin text) partition by list (owner);
		create table vault_1 partition of vault default; insert into vault values (1, 'PLANTED'); analyze`
	f := start(t, setup, shareValues, func(config *nl.Config) {
		config.Catalog.Hide = []catalog.Pattern{{"public", "vault"}, {"people", "ssn"}}
	})
	s := f.connect("nl.k=1", "nl.cache=off", "nl.repair=eager")
	f.submit("select nick from people p where p.id = 1")
	s.expect("nl: who is planted?", "Al")
	lacks(t, f.shown(), "ssn", "vault", "PLANTED")
	for _, sql := range []string{
		"select ssn from people", "select snn from people", "select * from people", "table people", "select p from people p", "select people.* from people",
		"select p.to_json from people p", "select c from people p(a, b, c)", "select (p).ssn from people p", "select public.people.ssn from people",
		"select j from (people cross join orders) j", "select 1 from people natural join (select 'x' as ssn) s",
		"select 1 from people join (select 'x' as ssn) s using (ssn)", "select pin from vault", "select pin from people", "select * from vault_1",
		"select * from heirs", "select * from pg_stats", "select * from information_schema.columns", "DESCRIBE vault, people",
	} {
		f.submit("-- trial\n"+sql, sql)
		s.fails("nl: who is it?", "P0002")
		lacks(t, strings.NewReplacer(sql, "", `"ssn" does not`, "", `"vault" does not`, "", `"vault_1" does not`, "").Replace(f.shown()), "ssn", "vault", "PLANTED")
	}
	f.submit(countOrders)
	s.fails("select ssn from people /* nl-fix: wrong */", "42501")
	s.fails("select ssn from people where where", "42601")
	s.expect("select ssn, nikc from people", "PLANTED,Al")
	if f.calls() > 0 {
		t.Error("the model saw a statement about a hidden column")
	}
}

func TestValuesAreSpeltAsStoredWithoutTheModelSeeingHow(t *testing.T) {
	f := start(t, "create type state as enum ('Paid', 'Open'); create table bills as select 'Paid'::state as state")
	s := f.connect()
	f.submit("select 1 from customers where city = 'oslo' and nothing", "select count(*) from customers, bills where city in ('x', 'oslo') and state = 'paid'")
	s.expect("nl: paid bills in oslo", "2")
	contains(t, f.shown(), "customers.city = 'oslo'")
	lacks(t, f.shown(), "Oslo")
	f.submit("select count(*) from customers where lower(city) = 'oslo'")
	s.expect("nl: people in oslo", "2")
}

func TestAgentsCanAskForTablesThatWereLeftOut(t *testing.T) {
	var setup strings.Builder
	for n := range 60 {
		fmt.Fprintf(&setup, "create table ledger_%d(id int, entry_%d int);", n, n)
	}
	f := start(t, setup.String(), func(config *nl.Config) { config.Catalog.Budget = 500 })
	s := f.connect()
	f.submit("DESCRIBE ledger_42", countOrders)
	s.expect("nl: how many orders?", "4")
	contains(t, f.shown(), "entry_42 int")
	contains(t, s.notices[0], "they were shown")
}

func TestTrialsOnALargeTable(t *testing.T) {
	f := start(t, "create table big as select n, n % 7 as m from generate_series(1, 500000) n; analyze big", shareValues)
	s := f.connect("max_parallel_workers_per_gather=0", "nl.cache=off")
	s.run("begin")
	scans := func() string { return s.run("select pg_stat_get_xact_numscans('big'::regclass)") }

	f.each("select sum(n) from big where m = 1", "select SUM(b.n) as total from big b where (b.m = 1)", "select sum(x.n) from public.big x where x.m=1")
	s.expect("nl: the total?", "17857178571")
	if got := scans(); got != "2" {
		t.Errorf("equal plans and the answer took %s scans", got)
	}
	f.each("select n from big order by m, n limit 1", "select n from big order by m, n limit 2", "select n from big order by m, n limit 2 ")
	s.expect("nl: the first?", "7 14")
	const busiest = " from big group by m order by sum(n) desc limit 1"
	f.each("select m"+busiest, "select m, sum(n)"+busiest)
	contains(t, s.run("nl: the busiest?"), ",")
	f.submit("select count(*) from orders")
	f.connect("enable_seqscan=off").expect("nl: how many orders?", "4")

	f.submit("select count(*) from big a, big b", "-- trial\nselect n from big", "select n from big")
	if rows := strings.Count(s.run("nl: all of them"), " ") + 1; rows != 500000 {
		t.Errorf("got %d rows", rows)
	}
	contains(t, f.shown(), "would take too long", "(many rows)")
}
