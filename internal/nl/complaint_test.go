package nl_test

import (
	"fmt"
	"testing"

	"pgjury/internal/proxytest"
)

const (
	allOrders  = "select sum(total) from orders"
	paidOrders = "select sum(total) from orders where status = 'Paid'"
)

func TestAComplaintIsAboutTheStatementBesideItOrBefore(t *testing.T) {
	f := start(t, "", shareValues)
	f.submit(allOrders+" -- unchanged", paidOrders)
	s := f.connect("nl.cache=off")
	s.fails("nl-fix: only paid ones", "42601")
	for _, sql := range []string{
		"-- nl-fix: only paid ones\r\n" + allOrders,
		allOrders + " /* NL-FIX: only paid ones */",
		allOrders + "; -- nl-fix: only paid ones",
	} {
		s.expect(sql, "50")
	}
	s.expect(allOrders, "70")
	s.run("set nl.k = 3")
	s.expect("nl-fix: only paid ones;", "50")
	contains(t, f.shown(), "Complaint: only paid ones", "sum\n70", "the same result")
	s.expect(allOrders+" /* nl-fix: leave out the expensive ones, and fast food */", "50")

	_, err := s.Prepare(t.Context(), "earlier", countOrders, nil)
	proxytest.Check(t, err)
	s.run(allOrders)
	proxytest.Check(t, s.ExecPrepared(t.Context(), "earlier", nil, nil, nil).Read().Err)
	s.fails("nl-fix: only paid ones;", "42601")
}

func TestAWriteBesideAComplaintIsShownAndNeverRun(t *testing.T) {
	f := start(t, "")
	const fixed = "delete from orders where total is null"
	f.submit(countOrders, fixed)
	s := f.connect()
	s.expect("delete from orders /* nl-fix: only those with no total */", fixed)
	s.expect("set nl.unknown = 1; delete from orders; -- nl-fix: only those with no total", fixed)
	s.fails("delete from orders; delete from customers /* nl-fix: too much */", "42601")

	f.connect("standard_conforming_strings=off").fails(`delete from orders where status <> 'it\'s' /* nl-fix: too much */`, "0A000")

	f.submit(fixed + " and id = $1")
	result := s.ExecParams(t.Context(), "delete from orders where id = $1 -- nl-fix: only with no total", [][]byte{[]byte("4")}, nil, nil, nil).Read()
	proxytest.Check(t, result.Err)
	contains(t, string(result.Rows[0][0]), "and id = $1")

	f.submit("select add_order()")
	s.fails("select add_order() /* nl-fix: wrong */", "")
	s.expect(countOrders, "4")
}

func TestAComplaintWithParameters(t *testing.T) {
	f := start(t, "")
	f.submit("select max(total) from orders where tenant = $1")
	result := f.connect().ExecParams(t.Context(), "select min(total) from orders where tenant = $1 -- nl-fix: the largest",
		[][]byte{[]byte("1")}, nil, nil, nil).Read()
	if got := fmt.Sprintf("%s %v", result.Rows, result.Err); got != "[[20]] <nil>" {
		t.Error(got)
	}
}

func TestAFasterQueryMustHaveTheSameRowsAndACheaperPlan(t *testing.T) {
	f := start(t, "insert into orders(tenant, status) select 5, 'hush' from generate_series(1, 5000); analyze")
	const slow = "select id from orders where id + 0 = 4321 /* nl-fix: too slow */"
	s := f.connect()
	f.submit("select 1 + id from orders where id = 7300002", "select id from orders where 0 + id = 7300002")
	contains(t, s.fails(slow, "P0002").Detail, "no cheaper")
	contains(t, f.shown(), "Seq Scan on orders", "differ from those")
	lacks(t, f.shown(), "4321", "hush")

	f.submit("select id from orders where id = 7300002")
	s.expect(slow, "4321")
	contains(t, s.notices[len(s.notices)-1], "the same rows, at an estimated cost of")
}

func TestAPlanThatCostsNothingStillNeedsTheSameRows(t *testing.T) {
	f := start(t, "")
	f.submit("select id from orders")
	f.connect().fails("select id from orders where false /* nl-fix: too slow */", "P0002")
}

func TestAStatementThatOnlyResemblesAComplaintIsWatchedLikeAnyOther(t *testing.T) {
	s := start(t, "", noModel).connect()
	s.run("begin")
	s.expect(`select nmae from customers where id = 1 and city <> 'prefix:\'`, "Ada")
}
