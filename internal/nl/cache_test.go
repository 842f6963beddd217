package nl_test

import (
	"testing"

	"pgjury/internal/proxytest"
)

// ask reports whether the answer needed the model.
func (f *fixture) ask(s *session, question, want string) (convened bool) {
	f.t.Helper()
	before := f.calls()
	s.expect(question, want)
	return f.calls() > before
}

func TestARepeatedQuestionRunsItsSQLOnFreshRows(t *testing.T) {
	f := start(t, "")
	f.submit(countOrders)
	s := f.connect()
	s.expect("nl: how many?", "4")
	s.run("insert into orders(tenant) values (1)")
	if f.ask(s, "nl: how many?", "5") || f.ask(f.connect(), "nl: how many?", "5") {
		t.Error("the model was called again")
	}
	contains(t, s.notices[1], "(cached)")
}

func TestWhatMakesAQuestionNew(t *testing.T) {
	f := start(t, "create role other; grant select on orders to other")
	f.submit(countOrders)
	for _, change := range []string{
		"set nl.cache = off", "set nl.k = 3", "set role other", "set search_path = tenant_b, public",
		"alter table orders add note text", "create temp table scratch()", "begin; comment on table orders is 'sales'",
	} {
		s := f.connect()
		s.expect("nl: how many?", "4")
		if s.run(change); !f.ask(s, "nl: how many?", "4") {
			t.Errorf("the cache was used after %s", change)
		}
		s.run("rollback")
	}
}

func TestCachedSQLMeetsTheGuardAgain(t *testing.T) {
	f := start(t, "create view harmless as select 1 as id")
	f.submit("select id from harmless")
	s := f.connect()
	s.expect("nl: anything", "1")
	f.connect().run("create or replace view harmless as select pg_try_advisory_lock(1)::int as id")
	s.fails("nl: anything", "P0002")
	s.expect("select count(*) from pg_locks where locktype = 'advisory' and pid = pg_backend_pid()", "0")
}

func TestCachedSQLThatFailsIsDropped(t *testing.T) {
	f := start(t, "")
	f.submit("select 4 / count(*) from orders")
	s := f.connect()
	s.expect("nl: anything", "1")
	s.run("delete from orders")
	s.fails("nl: anything", "22012")
	f.submit(countOrders)
	s.expect("nl: anything", "0")
}

// awaitNotice returns once a question has been under way for long.
func awaitNotice(raw *proxytest.Raw) {
	for proxytest.Brief(raw.Receive()) != "N" {
		continue
	}
}

func TestIdenticalQuestionsShareOneRun(t *testing.T) {
	f := start(t, "")
	release := f.hold(countOrders)
	var clients []*proxytest.Raw
	for range 5 {
		raw := f.raw()
		raw.Send(proxytest.Query("nl: how many?"))
		clients = append(clients, raw)
	}
	for _, raw := range clients {
		awaitNotice(raw)
	}
	release()
	for _, raw := range clients {
		raw.Expect("T D:4 C Z:I")
	}
	if f.calls() > 8 {
		t.Errorf("%d model calls", f.calls())
	}
}

func TestAWaitingQuestionTakesOverFromACancelledOne(t *testing.T) {
	f := start(t, "")
	release := f.hold(countOrders)
	first, second := f.connect(), f.raw()
	outcome := first.background("nl: how many?")
	f.awaitModel()
	second.Send(proxytest.Query("nl: how many?"))
	awaitNotice(second)
	proxytest.Check(t, first.CancelRequest(t.Context()))
	if _, err := outcome(); err == nil {
		t.Fatal("the first question was not cancelled")
	}
	release()
	second.Expect("T D:4 C Z:I")
}
