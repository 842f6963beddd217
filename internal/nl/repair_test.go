package nl_test

import (
	"testing"

	"pgjury/internal/pgtest"
	"pgjury/internal/proxytest"
)

func TestEagerRepairsAFailingRead(t *testing.T) {
	f := start(t, "")
	f.submit("select min(name) from customers")
	s := f.connect()
	s.run("set nl.repair = eager")
	const failing = "select min(nmae) from customers -- nl: the first name"
	s.expect(failing, "Ada")
	contains(t, s.notices[0], `"nmae" does not exist`, "min(name)")
	contains(t, f.shown(), "nmae", "the first name")
	if f.ask(s, failing, "Ada") {
		t.Error("the repair was not cached")
	}
}

func TestByDefaultErrorsPassThrough(t *testing.T) {
	f := start(t, "")
	s := f.connect()
	for _, c := range pgtest.MustFailCases() {
		f.submit(c.Tempting)
		if s.fails(c.SQL, c.SQLState); f.calls() > 0 {
			t.Errorf("%s went to the model", c.SQL)
		}
	}
}

func TestWhatEagerNeverRepairs(t *testing.T) {
	f := start(t, "create role nobody_much")
	f.submit(countOrders)
	s := f.connect("nl.repair=eager")
	for sql, code := range map[string]string{
		"delete from ordres": "42P01",
		"with d as (delete from ordres returning 1) select * from d": "42P01",
		"select 1; select nmae from customers":                       "42703",
		"select name from customers where city = 'x":                 "42601",
		"select broken() from customers":                             "42703",
		"select name::int from customers":                            "22P02",
		"select * from widget where 1=0":                             "42P01",
	} {
		s.fails(sql, code)
	}
	s.run("begin")
	s.fails("select nmae from customers", "42703")
	s.run("rollback; set role nobody_much")
	s.fails("select name from customers", "42501")

	pipelined := f.raw("nl.repair=eager")
	pipelined.Send(proxytest.Query("select nmae from customers"), proxytest.Query("select 1"))
	pipelined.Expect("E:42703 Z:I T D:1 C Z:I")
	if f.calls() > 0 {
		t.Errorf("the model was called:\n%s", f.shown())
	}
}

func TestWithoutARepairTheErrorIsIntact(t *testing.T) {
	f := start(t, "")
	const failing = "select nme from customers"
	want := f.connect("nl.repair=off").fails(failing, "42703")
	f.submit("delete from customers")
	s := f.connect("nl.repair=eager")
	if got := s.fails(failing, "42703"); got != want {
		t.Errorf("got %#v, want %#v", got, want)
	}
	calls := f.calls()
	if s.fails(failing, "42703"); calls == 0 || f.calls() > calls {
		t.Errorf("%d model calls, and then %d", calls, f.calls())
	}
}

func TestARefusalThatWasBadLuckIsNotCached(t *testing.T) {
	f := start(t, "")
	f.submit(countOrders)
	s, locker := f.connect("nl.repair=eager", "lock_timeout=20"), f.connect()
	locker.run("begin; lock orders")
	s.fails("select count(*) from ordres", "42P01")
	locker.run("commit")
	s.expect("select count(*) from ordres", "4")
}
