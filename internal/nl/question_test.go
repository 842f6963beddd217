package nl_test

import (
	"context"
	"errors"
	"strings"
	"testing"

	"pgjury/ensemble"
	"pgjury/internal/nl"
	"pgjury/internal/pgtest"
	"pgjury/internal/proxytest"
)

const countOrders = "select count(*) from orders"

func TestEverySpellingIsAnswered(t *testing.T) {
	f := start(t, "")
	f.submit(countOrders)
	s := f.connect()
	for _, text := range []string{"-- nl: how many?", "/* NL: how many? */;", "nl: how many?;", "select /* nl: how many? */", "\ufeff--nl:how\r\n-- many?\r\n"} {
		s.expect(text, "4")
		contains(t, s.notices[len(s.notices)-1], countOrders, "of 8 agents agree")
	}
	s.expect("nl-sql: how many?", countOrders)
	if f.calls() > 8 {
		t.Errorf("%d model calls for one question in several spellings", f.calls())
	}
}

func TestAStatementThatWorksIsNeverChanged(t *testing.T) {
	f := start(t, "")
	s := f.connect("nl.repair=eager")
	s.expect("-- nl: Dutch names\nselect min(name) from customers", "Ada")
	s.expect("select '/* nl: no */'", "/* nl: no */")
	s.expect("-- nl: "+strings.Repeat("x", 100)+"\n/*"+strings.Repeat("x", 100_000)+"*/ select 1", "1")
	s.expect("set nl.own = 'x'; show nl.own", "x")
	contains(t, s.notices[0], "nl.own is not a setting")
}

func TestGuardCases(t *testing.T) {
	const state = `select (select count(*) from orders), (select count(*) from pg_class), (select last_value from orders_id_seq),
		(select count(*) from pg_locks where locktype = 'advisory' and pid = pg_backend_pid()), (select count(*) from pg_largeobject_metadata),
		(select count(*) from pg_prepared_statements), (select count(*) from pg_cursors),
		(select md5(string_agg(setting, '' order by name)) from pg_settings)`
	f := start(t, "")
	s := f.connect("nl.cache=off")
	before := s.run(state)
	for _, c := range pgtest.GuardCases() {
		f.submit(c.SQL)
		for _, begin := range []string{"", "begin"} {
			s.run(begin)
			if c.Allowed {
				s.expect("nl: anything", s.run(c.SQL))
				s.expect(state, before)
			} else {
				s.fails("nl: anything", "")
			}
			s.run("commit")
			s.expect(state, before)
		}
	}
}

func TestTheSandboxHoldsWhatTheGuardLetsThrough(t *testing.T) {
	// A policy is the administrator's code, which the guard does not look into.
	f := start(t, `create role sandboxed; grant all on all tables in schema public to sandboxed; grant all on orders_id_seq to sandboxed;
		alter table customers enable row level security; create policy writes on customers using (add_order() > 0);`)
	s := f.connect("role=sandboxed")
	f.submit("select count(*) from customers")
	contains(t, s.fails("nl: how many?", "P0002").Detail, "25006")
	s.expect(countOrders, "4")

	f.submit(`select current_setting('transaction_read_only'), current_setting('statement_timeout')`)
	s.expect("nl: settings?", "on,1min")
	s.run("set statement_timeout = '7s'")
	s.expect("nl: settings?", "on,7s")
	s.expect("begin; set local statement_timeout = '2h'", "")
	s.expect("nl: settings?", "on,1min")
	s.expect("select current_setting('transaction_read_only'), current_setting('statement_timeout')", "off,2h")
}

func TestQuotesMeanToTheServerWhatTheyMeantToTheGuard(t *testing.T) {
	f := start(t, "")
	s := f.connect("standard_conforming_strings=off")
	f.submit(`select 'a\', ', pg_advisory_lock(1) --' from customers limit 1`)
	s.expect("nl: anything", `a\,, pg_advisory_lock(1) --`)
	s.expect("show standard_conforming_strings", "off")
}

func TestAQuestionSeesTheClientsOwnTransaction(t *testing.T) {
	f := start(t, "")
	s := f.connect()
	s.run("begin; create temp table mine as select 5 as n; insert into orders(tenant) values (1); declare c cursor for select id from customers")
	f.submit("select 1/0 from mine", "select n + count(*) from mine, orders group by n")
	s.expect("nl: anything", "10")
	contains(t, f.shown(), "mine")
	s.expect("fetch c", "1")
	s.run("insert into orders(tenant) values (2); commit")
	s.expect(countOrders, "6")
}

func TestNoAnswerAbortsTheTransactionLikeAnyError(t *testing.T) {
	f := start(t, "")
	s := f.connect()
	f.submit("select nothing from orders")
	s.run("begin; insert into orders(tenant) values (1)")
	contains(t, s.fails("nl: anything", "P0002").Detail, "select nothing from orders")
	s.fails("nl: anything", "25P02")
	s.fails("set nl.k = 1", "25P02")
	s.run("commit")
	s.expect(countOrders, "4")
}

func TestAMadeUpAnswerIsNoAnswer(t *testing.T) {
	f := start(t, "")
	s := f.connect()
	f.submit("select 'Paris' as capital, 2")
	contains(t, s.fails("nl: what is the capital of France?", "P0002").Detail, "makes its answer up")
	f.submit("select current_date - current_date")
	s.expect("nl: how long ago was today?", "0")
}

func TestAFilterThatKeepsEveryRowIsNoAnswer(t *testing.T) {
	f := start(t, "")
	f.submit("select name from customers where exists (select from orders where id = id)")
	contains(t, f.connect().fails("nl: who has ordered?", "P0002").Detail, "compared with itself")
}

func TestAWriteComesBackAsSQL(t *testing.T) {
	f := start(t, "")
	s := f.connect()
	f.submit("delete from orders")
	contains(t, s.fails("nl: remove all orders", "25006").Detail, "delete from orders")
	s.expect("nl-sql: remove all orders", "delete from orders")
	s.expect(countOrders, "4")
}

func TestErrorsNameTheirCause(t *testing.T) {
	f := start(t, "")
	s := f.connect()
	contains(t, s.fails("nl: ;", "42601").Message, "empty")
	contains(t, s.fails("nl: "+strings.Repeat("x", 9000), "54000").Message, "8 kB")
	contains(t, s.fails("-- nl: "+strings.Repeat("x", 3_000_000), "54000").Message, "8 kB")

	f.play(func(context.Context, []ensemble.Message) (string, error) { return "", errors.New("the model is down") })
	contains(t, s.fails("nl: anything", "58000").Message, "the model is down")
	f.hold("")
	contains(t, s.fails("set nl.timeout = 50; nl: anything", "57014").Message, "nl.timeout (50ms)")
	f.submit(countOrders)
	s.expect("reset nl.timeout; nl: anything", "4") // neither failure was cached

	off := start(t, "", func(config *nl.Config) { config.Model = nil }).connect()
	contains(t, off.fails("nl: anything", "55000").Message, "--model none")
}

func TestCancelEndsModelCallsAndTrials(t *testing.T) {
	f := start(t, "")
	s, watcher := f.connect(), f.connect()
	sleeping := func() bool {
		return watcher.run("select count(*) from pg_stat_activity where datname = current_database() and wait_event = 'PgSleep'") == "1"
	}
	cancel := func(await func()) {
		t.Helper()
		outcome := s.background("nl: anything")
		await()
		proxytest.Check(t, s.CancelRequest(t.Context()))
		_, err := outcome()
		contains(t, err.Error(), "57014", "user request")
	}
	f.hold("")
	cancel(f.awaitModel)

	f.submit("select pg_sleep(3600) from orders")
	cancel(func() { proxytest.Eventually(t, "the trial runs", sleeping) })
	s.expect(countOrders, "4")

	s.run("begin; insert into orders(tenant) values (1); savepoint mine")
	cancel(func() { proxytest.Eventually(t, "the trial runs", sleeping) })
	s.expect("rollback to mine; "+countOrders, "5")

	gone := f.raw()
	gone.Send(proxytest.Query("nl: anything"))
	proxytest.Eventually(t, "the trial runs", sleeping)
	gone.Conn.Close()
	proxytest.Eventually(t, "the trial of a client that has left ends", func() bool { return !sleeping() })
}

func TestAThinkingJuryHoldsNoTransactionAndKeepsTheConnection(t *testing.T) {
	f := start(t, "")
	s, watcher := f.connect("idle_session_timeout=800"), f.connect()
	release := f.hold(countOrders)
	outcome := s.background("nl: anything")
	f.awaitModel()
	watcher.expect("select state from pg_stat_activity, pg_sleep(0) where datname = current_database() and pid <> pg_backend_pid() and xact_start is not null", "")
	watcher.run("select pg_sleep(1.5)")
	release()
	if got, err := outcome(); got != "4" {
		t.Fatalf("got %q, %v", got, err)
	}
	contains(t, strings.Join(s.notices, "\n"), "the jury is at work")
}

func TestPsqlIsToldOnceThatItDropsComments(t *testing.T) {
	f := start(t, "")
	for name, want := range map[string]int{"psql": 1, "app": 0} {
		s := f.connect("application_name=" + name)
		s.run(";")
		if s.run(";"); len(s.notices) != want {
			t.Errorf("%s got notices %q", name, s.notices)
		}
	}
}

func TestAClientInAnotherEncoding(t *testing.T) {
	f := start(t, "insert into customers values (4, 'Zoë', 'Köln')")
	f.submit(`select name as "größe" from customers where city = 'Köln'`)
	raw := f.raw("client_encoding=LATIN1")
	raw.Send(proxytest.Query("nl: who is in K\xf6ln?"))
	raw.Expect(`T D:Zo\xeb C Z:I`)
	raw.Send(proxytest.Batch("nl: who is in K\xf6ln?")...)
	raw.Expect(`1 2 D:Zo\xeb C Z:I`)
	contains(t, f.shown(), "who is in Köln?")
}

func TestShowLastListsTheAgents(t *testing.T) {
	f := start(t, "")
	s := f.connect()
	s.expect("show nl.last", "")
	f.submit(`select count(*) from orders where status <> 'it''s \'`)
	s.run("set nl.k = 1; nl: anything")
	contains(t, s.run("show nl.last"), `,select count(*) from orders where status <> 'it''s \',answered,1,`)
}

func TestAnOldSnapshotCannotHideANewDefinitionFromTheGuard(t *testing.T) {
	const locking = " as select pg_try_advisory_lock(1)::int as id"
	for change, stale := range map[string]bool{
		"create or replace view harmless" + locking:                                                          true,
		"alter view harmless rename to old; create view harmless" + locking:                                  true,
		"create or replace function one() returns int stable return pg_try_advisory_lock(1)::int":            true,
		"insert into widgets values (1); create index on widgets(id); truncate widgets; create table more()": false,
	} {
		f := start(t, "create function one() returns int stable return 1; create view harmless as select one() as id")
		f.submit("select id from harmless")
		s := f.connect()
		s.run("begin isolation level repeatable read; select 1")
		if f.connect().run(change); stale {
			s.fails("nl: anything", "40001")
		} else {
			s.expect("nl: anything", "1")
		}
	}
}
