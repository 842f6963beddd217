package nl_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"pgjury/ensemble"
	"pgjury/internal/nl"
	"pgjury/internal/pgtest"
	"pgjury/internal/proxytest"
)

const (
	slip = "select nmae from customers where id = 1"
	// This slip is too far for a rule, but the gate accepts its repair.
	farSlip, farSlipFixed = "select nane from customers where id = 2", "select name from customers where id = 2"
	// Nor does any rule mend this, whose repair is never sure.
	lacksTable = "select count(*) from purchases"
)

func noModel(config *nl.Config) { config.Model = nil }

func TestARuleRepairKeepsLabelsAndIsToldLoggedAndCounted(t *testing.T) {
	logFile, err := os.Create(filepath.Join(t.TempDir(), "log"))
	proxytest.Check(t, err)
	defer logFile.Close()
	s := start(t, "", noModel, func(config *nl.Config) { config.Log = slog.New(slog.NewTextHandler(logFile, nil)) }).connect()
	result := s.ExecParams(t.Context(), "select nmae from customers where city = 'Lima'", nil, nil, nil, nil).Read()
	proxytest.Check(t, result.Err)
	if label, cell := result.FieldDescriptions[0].Name, string(result.Rows[0][0]); label != "nmae" || cell != "Bo" {
		t.Errorf("got %s: %s", label, cell)
	}
	contains(t, s.notices[0], `"nmae" does not exist`, "name AS nmae", "'Lima'")
	s.fails(lacksTable, "42P01")
	s.expect("show nl.repairs", "1,0,0,0,1")
	log, err := os.ReadFile(logFile.Name())
	proxytest.Check(t, err)
	contains(t, string(log), "by_rules", "name AS nmae")
	lacks(t, string(log), "Lima")
}

func TestEachModeAppliesOnlyWhatItMay(t *testing.T) {
	f := start(t, "")
	f.submit(countOrders)
	const misspelt = "select count(*) from ordres"
	for mode, applies := range map[string][2]bool{"off": {}, "suggest": {}, "safe": {true, false}, "eager": {true, true}} {
		s := f.connect("nl.repair=" + mode)
		for i, sql := range []string{misspelt, lacksTable} {
			if applies[i] {
				s.expect(sql, "4")
			} else if hint := s.fails(sql, "42P01").Hint; strings.Contains(hint, "from orders") != (mode == "suggest") {
				t.Errorf("%s: %s has the hint %q", mode, sql, hint)
			}
		}
	}
}

func TestSafeNeedsAMajorityAndTheGate(t *testing.T) {
	f := start(t, "", shareValues)
	s := f.connect("nl.cache=off")
	f.submit(farSlipFixed)
	s.expect(farSlip, "Bo")
	f.submit("select name from customers")
	s.fails(farSlip, "42703")
	s.expect("show nl.repairs", "0,1,0,1,0")

	var calls atomic.Int32
	f.play(func(context.Context, []ensemble.Message) (string, error) {
		return fenced([]string{farSlipFixed, "select name from customers where id = 3"}[calls.Add(1)%2]), nil
	})
	s.fails(farSlip, "42703")
}

func TestWhatMustFailKeepsItsError(t *testing.T) {
	f := start(t, "", shareValues)
	off := f.connect("nl.repair=off")
	for _, c := range pgtest.MustFailCases() {
		f.submit(c.Tempting)
		want := off.fails(c.SQL, c.SQLState)
		for _, before := range []string{"", "begin"} {
			s := f.connect()
			s.run(before)
			got := s.fails(c.SQL, c.SQLState)
			if want.Hint == "" {
				got.Hint = ""
			}
			if got != want {
				t.Errorf("got %#v, want %#v", got, want)
			}
			s.run("rollback;" + before)
			if _, err := s.Prepare(t.Context(), "", c.SQL, nil); len(s.notices) > 0 && strings.Contains(strings.Join(s.notices, ""), "repaired") {
				t.Errorf("%s: %v, %q", c.SQL, err, s.notices)
			}
			s.Close(t.Context())
		}
	}
	off.expect("select count(*), sum(total) from orders", "4,70")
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
		"select nmae from customers where id = $1":                   "42703",
		"select add_order(), nmae from customers":                    "42703",
	} {
		s.fails(sql, code)
	}
	s.expect(countOrders, "4")
	s.run("set role nobody_much")
	s.fails("select name from customers", "42501")

	raw := f.raw("nl.repair=eager")
	raw.Send(proxytest.Batch("insert into orders(tenant) values (7)", slip)...)
	raw.Expect("1 2 C E:42703 Z:I")
	raw.Send(proxytest.Query(slip), proxytest.Query("delete from orders where tenant = 7 returning id"))
	raw.Expect("E:42703 Z:I T C Z:I")
	if f.calls() > 0 {
		t.Errorf("the model was called:\n%s", f.shown())
	}
}

func TestAFailedInjectionIsNotMadeToWork(t *testing.T) {
	f := start(t, "")
	f.submit(countOrders)
	s := f.connect("nl.repair=eager")
	const head, union = "select name from customers where name = ", "'' union select stauts from orders where id = 1"
	s.expect(head+union+" -- it's cached, and /*a='b'*/ is no attack", "Paid")
	for _, tail := range []string{
		`'' or 1==1`, `'' or ('a'='a') order id`, `'' or true limit 1, 1`,
		union + " --'", union + "; -- x' and id = 1",
	} {
		s.fails(head+tail, "")
	}
}

type flight = []pgproto3.FrontendMessage

func TestRepairInEachDriversFlight(t *testing.T) {
	f := start(t, "", noModel)
	parse := &pgproto3.Parse{Name: "s", Query: "select nmae from customers where id = $1"}
	bind := &pgproto3.Bind{PreparedStatement: "s", ParameterFormatCodes: []int16{1}, Parameters: [][]byte{{0, 0, 0, 2}}}
	describe, execute, end := &pgproto3.Describe{ObjectType: 'S', Name: "s"}, &pgproto3.Execute{}, &pgproto3.Sync{}
	type exchange struct {
		send flight
		want string
	}
	for name, exchanges := range map[string][]exchange{
		"at once": {{flight{parse, bind, &pgproto3.Describe{ObjectType: 'P'}, execute, end}, "1 2 T D:Bo C Z:?"}},
		"sync":    {{flight{parse, describe, end}, "1 t T Z:?"}},
		"flush":   {{flight{parse, describe, &pgproto3.Flush{}}, "1 t T"}, {flight{end}, "Z:?"}},
		"twice": {
			{flight{&pgproto3.Parse{Query: parse.Query}, &pgproto3.Flush{}}, "1"},
			{flight{parse, bind, execute, end}, "1 2 D:Bo C Z:?"},
		},
		"among more": {{flight{&pgproto3.Parse{Query: "select 1"}, parse, describe, &pgproto3.Parse{Name: "t"}, end}, "1 1 t T 1 Z:?"}},
	} {
		for status, begin := range map[string]flight{"I": nil, "T": proxytest.Statement("begin")} {
			t.Run(name+" "+status, func(t *testing.T) {
				raw := proxytest.Dial(t, f.url())
				defer raw.Conn.Close()
				for i, e := range append(exchanges, exchange{flight{bind, execute, end}, "2 D:Bo C Z:?"}) {
					if i == 0 && begin != nil {
						e = exchange{append(begin, e.send...), "1 2 C " + e.want}
					}
					raw.Send(e.send...)
					raw.Expect(strings.ReplaceAll(e.want, "?", status))
				}
			})
		}
	}
}

func TestARefusedParseSkipsToSync(t *testing.T) {
	raw := start(t, "", noModel).raw()
	raw.Send(&pgproto3.Parse{Query: lacksTable}, &pgproto3.Flush{})
	raw.Expect("E:42P01")
	raw.Send(proxytest.Batch("insert into orders(tenant) values (7)")...)
	raw.Expect("Z:I")
	raw.Send(proxytest.Batch(lacksTable, "insert into orders(tenant) values (7)")...)
	raw.Expect("E:42P01 Z:I")
	raw.Send(proxytest.Query(countOrders))
	raw.Expect("T D:4 C Z:I")
}

func TestTheJuryRepairsBeforeAnyValueIsKnown(t *testing.T) {
	f := start(t, "")
	f.submit("select name from customers where id between 7300001 and 7300001", "select name from customers where id between 7300001 and $1")
	s := f.connect()
	described, err := s.Prepare(t.Context(), "s", "select nane from customers where id between 2 and $1", []uint32{20})
	proxytest.Check(t, err)
	result := s.ExecPrepared(t.Context(), "s", [][]byte{[]byte("3")}, nil, nil).Read()
	if got := fmt.Sprintf("%v %s %v", described.ParamOIDs, result.Rows, result.Err); got != "[20] [[Bo] [Cy]] <nil>" {
		t.Error(got)
	}
}

func TestUncommittedWorkSurvivesARepairButNotARefusal(t *testing.T) {
	s := start(t, "", noModel).connect()
	s.run("begin; insert into customers(id, name) values (4, 'Di')")
	s.expect("select nmae from customers where id = 4", "Di")
	s.expect("select length(pg_export_snapshot()) > 0", "t")
	s.run("savepoint own")
	s.fails(lacksTable, "42P01")
	s.fails(slip, "25P02")
	s.run("rollback to own; commit")

	s.run("begin; delete from customers where id = 4")
	s.fails(lacksTable, "42P01")
	if s.TxStatus() != 'E' {
		t.Errorf("the status is %c", s.TxStatus())
	}
	s.run("commit")
	s.expect("select count(*) from customers", "4")
	s.expect("select count(*) from pg_prepared_statements", "0")
}

func TestAReadThatStopsWorkingIsCheckedAgain(t *testing.T) {
	f := start(t, "alter table customers add nmae text default 'old'", noModel)
	s := f.connect()
	s.run("begin")
	s.expect(slip, "old")
	s.run("alter table customers drop nmae; commit; begin")
	s.fails(slip, "42703")
	s.run("rollback; begin")
	s.expect(slip, "Ada")

	s.run("alter table customers add citty text; commit")
	raw, batch := f.raw(), proxytest.Batch("begin", "select citty from customers where id = 1", "rollback")
	raw.Send(batch...)
	raw.Expect("1 2 C 1 2 D: C 1 2 C Z:I")
	s.run("alter table customers drop citty")
	raw.Send(batch...)
	raw.Expect("1 2 C E:42703 Z:E")
	raw.Send(append(flight{proxytest.Query("rollback")}, batch...)...)
	raw.Expect("C Z:I 1 2 C 1 2 D:Oslo C 1 2 C Z:I")
}

func TestAPrecheckDoesNotWaitForALockTwice(t *testing.T) {
	f := start(t, "", noModel)
	s := f.connect("lock_timeout=20")
	f.connect().run("begin; lock orders")
	s.run("begin")
	s.fails(countOrders, "55P03")
	s.fails("select 1", "25P02")
}

func TestARepairEndsWhenTheStatementWorks(t *testing.T) {
	s := start(t, "", noModel).connect()
	_, err := s.Prepare(t.Context(), "s", slip, nil)
	proxytest.Check(t, err)
	run := func() error { return s.ExecPrepared(t.Context(), "s", nil, nil, nil).Read().Err }
	s.run("create table unrelated()")
	proxytest.Check(t, run())
	s.run("alter table customers add nmae text default 'new'")
	s.expect(slip, "new")
	if stale, _ := errors.AsType[*pgconn.PgError](run()); stale == nil || stale.Routine != "RevalidateCachedQuery" {
		t.Errorf("got %v", stale)
	}
}

func TestFailuresOfOneShapeShareOneJury(t *testing.T) {
	f := start(t, "", shareValues)
	release := f.hold(farSlipFixed + " and city <> 'x0'")
	var clients sync.WaitGroup
	for i := range 10 {
		s := f.connect()
		clients.Go(func() {
			for range 50 {
				if got, err := s.try(fmt.Sprintf(farSlip+" and city <> '%s'", []string{"x0", "Lima"}[i%2])); got != []string{"Bo", ""}[i%2] || err != nil {
					t.Errorf("client %d got %q, %v", i, got, err)
					return
				}
			}
		})
		f.awaitModel()
	}
	release()
	clients.Wait()
	if f.calls() > 8 {
		t.Errorf("%d model calls", f.calls())
	}
}

func TestARefusalIsCachedUntilTheSchemaChanges(t *testing.T) {
	f := start(t, "")
	f.submit("delete from customers")
	s := f.connect("nl.repair=eager")
	s.fails(lacksTable+" where id = 1", "42P01")
	f.submit(countOrders)
	if s.fails(lacksTable+" where id = 2", "42P01"); f.calls() > 0 {
		t.Error("the model was called again")
	}
	s.run("create table unrelated()")
	s.expect(lacksTable+" where id = 2", "4")
}

func TestARefusalThatWasBadLuckIsNotCached(t *testing.T) {
	f := start(t, "")
	f.submit(countOrders)
	s, locker := f.connect("nl.repair=eager", "lock_timeout=20"), f.connect()
	locker.run("begin; lock orders")
	s.fails(lacksTable, "42P01")
	locker.run("commit")
	s.expect(lacksTable+" -- nl: the number of orders", "4")
	contains(t, f.shown(), "the number of orders")
}

func TestAfterTheDeadlineTheErrorGoesOut(t *testing.T) {
	f := start(t, "", shareValues)
	f.hold("")
	s := f.connect("nl.repair_timeout=8s")
	s.run("begin")
	s.fails(farSlip, "42703")
	s.fails("select 1", "25P02")

	f.submit(farSlipFixed)
	s.run("rollback; begin")
	if s.fails(farSlip, "42703"); f.calls() > 0 {
		t.Error("it waited again for a model that was too slow")
	}
	s.run("rollback; set nl.repair_timeout = '1min'")
	s.expect(farSlip, "Bo")
}

func TestAnOutageIsNotCached(t *testing.T) {
	f := start(t, "")
	s := f.connect("nl.repair=eager")
	f.play(func(context.Context, []ensemble.Message) (string, error) { return "", errors.New("connection refused") })
	s.fails(lacksTable, "42P01")
	s.expect(slip, "Ada")
	f.submit(countOrders)
	s.expect(lacksTable, "4")
}

func TestOneClientsLiteralsDoNotDecideAnothersRepair(t *testing.T) {
	s := start(t, "", noModel).connect()
	s.expect("select name from customers where active = 1 or id == 1 order by id", "Ada Cy")
	s.expect("select name from customers where active = 0 or id == 1 order by id", "Ada Bo")
	for _, column := range []string{"nmae from customers where id = 'abc'", "citty from customers where id = '1'"} {
		_, _ = s.try("select " + column)
	}
	s.expect("select nmae from customers where id = '2'", "Bo")
	s.notices = nil
	s.fails("select citty from customers where id = 'abc'", "42703")
	lacks(t, strings.Join(s.notices, ""), "repaired")
	s.expect("select citty from customers where id = '2'", "Lima")
	for _, tail := range []string{"", " "} { // the second is the very key of their shape
		s.fails("select nmae , id + 'abc' from customers"+tail, "42703")
	}
}

func TestAPrecheckChangesNoStatementThatWorks(t *testing.T) {
	s := start(t, "", noModel).connect("standard_conforming_strings=off")
	s.run("begin")
	s.expect(`select 'a\'b'; select 'c\'d'`, "c'd")
	s.expect("select id from customers order by id limit 1", "1")
	s.expect("select id from customers order by id limit 1, 1", "2")
}

func TestAClientThatLeavesDuringARepairFreesItsLocks(t *testing.T) {
	f := start(t, "")
	f.hold("")
	raw := f.raw("nl.repair_timeout=1h")
	raw.Send(proxytest.Query("begin; lock orders"), proxytest.Query(farSlip))
	f.awaitModel()
	raw.Conn.Close()
	f.connect("lock_timeout=20s").expect(countOrders, "4")
}

func TestPastedSpacesAreSpacesOutsideQuotes(t *testing.T) {
	s := start(t, "", noModel).connect()
	for _, before := range []string{"", "begin"} {
		s.run(before)
		s.expect("\ufeffselect\u00a0nmae || '\u00a0'\r\nfrom\u00a0customers where id = 1\u00a0order by id", "Ada\u00a0")
	}
	s.fails("select\u00a01 from widget", "42601")
}

func TestRepairInAnotherEncoding(t *testing.T) {
	s := start(t, "update customers set city = 'Malmö' where id = 2", noModel).connect("client_encoding=LATIN1")
	for _, before := range []string{"", "begin"} {
		s.run(before)
		s.expect("select 'é' || citty from customers where city = 'Malm\xf6'", "\xc3\xa9Malm\xf6")
	}
}

func TestBytesOfNoKnownEncodingAreNotRewritten(t *testing.T) {
	f := start(t, "", noModel)
	f.db.Name += "_ascii"
	f.connect("dbname=postgres").run("create database " + f.db.Name + " encoding sql_ascii locale 'C' template template0")
	s := f.connect()
	s.run("create table people(name text); insert into people values ('Zo\xeb')")
	s.fails("select nmae from people where name = 'Zo\xeb'", "42703")
}
