package nl_test

import (
	"net"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgproto3"

	"pgjury/internal/proxytest"
)

const (
	question = "-- nl: which orders?"
	orderIDs = "select id from orders order by id"
	insert   = "insert into orders(tenant) values (7)"
	leftOver = "select count(*) from pg_prepared_statements where name like 'pgjury%'"
)

var (
	endBatch = &pgproto3.Sync{}
	flush    = &pgproto3.Flush{}
)

func TestAQuestionIsPreparedOnceAndRunManyTimes(t *testing.T) {
	f := start(t, "")
	f.submit("select count(*), sum(total)::float8, array_agg(distinct tenant) from orders")
	for _, mode := range []string{"cache_statement", "cache_describe", "describe_exec", "exec"} {
		conn, err := pgx.Connect(t.Context(), f.url("default_query_exec_mode="+mode))
		proxytest.Check(t, err)
		defer conn.Close(t.Context())
		_, err = conn.Exec(t.Context(), "begin")
		for want := int64(4); want < 7 && err == nil; want++ {
			var count int64
			var sum float64
			var tenants []int32
			proxytest.Check(t, conn.QueryRow(t.Context(), question).Scan(&count, &sum, &tenants))
			if count != want || sum != 70 || tenants[1] != 2 {
				t.Fatalf("%s: got %v, %v, %v", mode, count, sum, tenants)
			}
			_, err = conn.Exec(t.Context(), insert)
		}
		proxytest.Check(t, err)
	}
}

func TestRowLimitsWithWritesInBetween(t *testing.T) {
	f := start(t, "")
	f.submit("select id, current_setting('transaction_read_only') from customers order by id")
	for status, begin := range map[string]string{"I": "", "T": "begin"} {
		raw := f.raw()
		raw.Send(proxytest.Query("select 1 where false; " + begin))
		for proxytest.Brief(raw.Receive()) != "Z:"+status {
			continue
		}
		raw.Send(&pgproto3.Parse{Query: question}, &pgproto3.Bind{DestinationPortal: "p", ResultFormatCodes: []int16{1}},
			&pgproto3.Describe{ObjectType: 'P', Name: "p"}, &pgproto3.Execute{Portal: "p", MaxRows: 2}, flush)
		raw.Expect(`1 2 T D:\x00\x00\x00\x01,on D:\x00\x00\x00\x02,on s`)
		raw.Send(append(proxytest.Statement(insert), &pgproto3.Execute{Portal: "p", MaxRows: 2}, endBatch)...)
		raw.Expect(`1 2 C D:\x00\x00\x00\x03,on C Z:` + status)
		raw.Send(proxytest.Query("commit; " + leftOver))
		raw.Expect("C T D:0 C Z:I")
	}
	f.connect().expect(countOrders, "6")
}

func TestAQuestionDoesNotEndItsBatch(t *testing.T) {
	for name, c := range map[string]struct {
		batch          []string
		replies, count string
	}{
		"committed":         {[]string{insert, question, insert}, "1 2 C 1 2 D:5 C 1 2 C Z:I", "6"},
		"a later error":     {[]string{insert, question, "select 1/0"}, "1 2 C 1 2 D:5 C 1 E:22012 Z:I", "4"},
		"an earlier error":  {[]string{insert, "select 1/0", question}, "1 2 C 1 E:22012 Z:I", "4"},
		"no answer":         {[]string{insert, "nl:", insert}, "1 2 C E:42601 Z:I", "4"},
		"begin before":      {[]string{"begin", insert, question}, "1 2 C 1 2 C 1 2 D:5 C Z:T", "4"},
		"begin after":       {[]string{insert, question, "begin"}, "1 2 C 1 2 D:5 C 1 2 C Z:T", "4"},
		"commit before":     {[]string{"begin", "commit", insert, question}, "1 2 C 1 2 C 1 2 C 1 2 D:5 C Z:I", "5"},
		"chained":           {[]string{"begin", "commit and chain", insert, question}, "1 2 C 1 2 C 1 2 C 1 2 D:5 C Z:T", "4"},
		"failing at commit": {[]string{question, "insert into once values (1), (1)", insert}, "1 2 D:4 C 1 2 C 1 2 C E:23505 Z:I", "4"},
	} {
		t.Run(name, func(t *testing.T) {
			f := start(t, "create table once(n int unique deferrable initially deferred)")
			f.submit("select nothing from orders", countOrders)
			raw := f.raw()
			raw.Send(proxytest.Batch(c.batch...)...)
			raw.Expect(c.replies)
			f.connect().expect(countOrders, c.count)
			raw.Send(proxytest.Query(leftOver))
			raw.Expect("T D:0 C")
		})
	}
}

func TestPipelinedRepliesKeepTheirOrder(t *testing.T) {
	f := start(t, "")
	f.submit(countOrders)
	raw := f.raw()
	raw.Send(proxytest.Batch("select 1 from pg_sleep(0.05)")...)
	raw.Send(proxytest.Batch(question)...)
	raw.Send(proxytest.Query("select 2"), proxytest.Query(question), proxytest.Query("select 3"))
	raw.Expect("1 2 D:1 C Z:I 1 2 D:4 C Z:I T D:2 C Z:I T D:4 C Z:I T D:3 C Z:I")
}

func TestCopyAfterAQuestionInOneBatch(t *testing.T) {
	f := start(t, "")
	f.submit(countOrders)
	raw := f.raw()
	raw.Send(proxytest.Batch(question, "copy widgets from stdin")...)
	raw.Expect("1 2 D:4 C 1 2 G")
	raw.Send(&pgproto3.CopyData{Data: []byte("1\n")}, &pgproto3.CopyDone{}, endBatch)
	raw.Expect("C Z:I")
	f.connect().expect("table widgets", "1")
}

func TestTheClientsStatementsSurviveAQuestion(t *testing.T) {
	f := start(t, "")
	f.submit(countOrders)
	raw := f.raw()
	raw.Send(&pgproto3.Parse{Query: "select 42"}, &pgproto3.Parse{Name: "q", Query: question}, endBatch, &pgproto3.Bind{}, &pgproto3.Execute{}, endBatch)
	raw.Expect("1 1 Z:I 2 D:42 C Z:I")
}

func TestAPreparedQuestionLivesAndDiesLikeAnyStatement(t *testing.T) {
	f := start(t, "create view harmless as select 1 as id")
	f.submit("select id from harmless")
	raw := f.raw()
	run := func(want string) {
		t.Helper()
		raw.Send(&pgproto3.Bind{PreparedStatement: "q"}, &pgproto3.Execute{}, endBatch)
		raw.Expect(want + " Z:I")
	}
	do := func(msg pgproto3.FrontendMessage, want string) {
		t.Helper()
		raw.Send(msg, endBatch)
		raw.Expect(want + " Z:I")
	}
	prepare := &pgproto3.Parse{Name: "q", Query: question}
	do(prepare, "1")
	do(&pgproto3.Describe{ObjectType: 'S', Name: "q"}, "t T")
	do(proxytest.Query("execute q"), "E:42601 Z:I") // which would run it outside the sandbox
	run("2 D:1 C")

	do(proxytest.Query("drop view harmless; create view harmless as select 'one' as id"), "C C Z:I")
	run("E:0A000")
	do(proxytest.Query("drop view harmless; create view harmless as select add_order() as id"), "C C Z:I")
	run("E:25006")
	do(proxytest.Query("deallocate q; prepare q as select 3"), "C C Z:I")
	run("2 D:3 C")

	f.submit(countOrders)
	do(&pgproto3.Close{ObjectType: 'S', Name: "q"}, "3")
	do(prepare, "1")
	do(&pgproto3.Close{ObjectType: 'S', Name: "q"}, "3")
	run("E:26000")

	do(prepare, "1")
	do(prepare, "E:42P05")
	raw.Send(proxytest.Query("discard all"), &pgproto3.Parse{Name: "q", Query: "rollback"}, proxytest.Query("begin; select 1/0"))
	raw.Expect("C Z:I 1 C E:22012 Z:E")
	run("2 C")
}

func TestAnOrdinaryStatementReplacesAnUnnamedQuestion(t *testing.T) {
	f := start(t, "")
	f.submit(orderIDs)
	raw := f.raw()
	raw.Send(&pgproto3.Parse{Query: question}, &pgproto3.Describe{ObjectType: 'S'}, flush)
	raw.Expect("1 t T")
	raw.Send(&pgproto3.Bind{}, &pgproto3.Execute{MaxRows: 1})
	raw.Send(proxytest.Batch(insert)...)
	raw.Expect("2 D:1 s 1 2 C Z:I")
}

func TestSettingsByTheExtendedProtocol(t *testing.T) {
	raw := start(t, "").raw()
	raw.Send(&pgproto3.Parse{Name: "show", Query: "show nl.k"}, &pgproto3.Parse{Query: "set nl.k = 3"}, &pgproto3.Describe{ObjectType: 'S'}, endBatch)
	raw.Expect("1 1 t n Z:I")
	show := []pgproto3.FrontendMessage{&pgproto3.Bind{PreparedStatement: "show"}, &pgproto3.Execute{}, endBatch}
	raw.Send(show...)
	raw.Expect("2 D:8 C Z:I")
	raw.Send(append([]pgproto3.FrontendMessage{&pgproto3.Bind{}, &pgproto3.Describe{ObjectType: 'P'}, &pgproto3.Execute{}}, show...)...)
	raw.Expect("2 n C 2 D:3 C Z:I")
	raw.Send(proxytest.Batch("set nl.k = 99", "select 1")...)
	raw.Expect("1 2 E:22023 Z:I")
	raw.Send(&pgproto3.Parse{Name: "s", Query: "set nl.k = 2"}, endBatch, proxytest.Query("deallocate s; prepare s as "+insert),
		&pgproto3.Bind{PreparedStatement: "s"}, &pgproto3.Execute{}, endBatch, proxytest.Query(countOrders))
	raw.Expect("1 Z:I C C Z:I 2 C Z:I T D:5 C Z:I")
}

func TestASimpleQueryNeverCommitsHalfABatch(t *testing.T) {
	f := start(t, "")
	f.submit(countOrders)
	raw := f.raw()
	raw.Send(append(proxytest.Batch(insert, question)[:6], proxytest.Query("rollback"))...)
	raw.Expect("1 2 C 1 2 D:5 C E:0A000 Z:I")
	raw.Send(append(proxytest.Statement(question), proxytest.Query(countOrders))...)
	raw.Expect("1 2 D:4 C T D:4 C Z:I")
}

func TestAQuestionAfterCommitWithWarningsOff(t *testing.T) {
	f := start(t, "")
	f.submit(countOrders)
	raw := f.raw("client_min_messages=error")
	raw.Send(proxytest.Batch("begin", "commit", insert, question, "show client_min_messages")...)
	raw.Expect("1 2 C 1 2 C 1 2 C 1 2 D:5 C 1 2 D:error C Z:I")
}

func TestAQuestionsPortalCannotBeFetchedOutsideTheSandbox(t *testing.T) {
	f := start(t, "")
	f.submit(orderIDs)
	raw := f.raw()
	raw.Send(proxytest.Query("begin"), &pgproto3.Parse{Name: "q", Query: question}, &pgproto3.Bind{PreparedStatement: "q"},
		&pgproto3.Bind{PreparedStatement: "q", DestinationPortal: "p"}, &pgproto3.Bind{PreparedStatement: "q", DestinationPortal: "closed"},
		&pgproto3.Close{ObjectType: 'P', Name: "closed"}, endBatch)
	raw.Expect("C Z:T 1 2 2 2 3 Z:T")
	raw.Send(proxytest.Query("select count(*) from pg_cursors where name like 'pgjury%'"), proxytest.Query("fetch all from p"))
	raw.Expect("T D:1 C Z:T")
	if got := proxytest.Brief(raw.Receive()); got[0] != 'E' {
		t.Errorf("got %s", got)
	}
}

func TestPlanningAtBindHasATimeLimit(t *testing.T) {
	f := start(t, `create table pause as select 0 as seconds;
		create function slow() returns int stable language sql as 'select 1 from pause, pg_sleep(seconds)'`)
	f.submit("select id from orders where id = slow()")
	raw := f.raw()
	raw.Send(&pgproto3.Parse{Name: "q", Query: question}, endBatch, proxytest.Query("update pause set seconds = 3600"),
		proxytest.Query("set nl.timeout = 500"), &pgproto3.Bind{PreparedStatement: "q"}, endBatch)
	raw.Expect("1 Z:I C Z:I C Z:I E:57014 Z:I")
}

func TestAFailedQuestionReplacesTheUnnamedStatement(t *testing.T) {
	raw := start(t, "").raw()
	raw.Send(&pgproto3.Parse{Query: insert}, endBatch, &pgproto3.Parse{Query: "nl:"}, endBatch, &pgproto3.Bind{}, endBatch)
	raw.Expect("1 Z:I E:42601 Z:I E:26000 Z:I")
}

func TestPreparedSetLeavesTheIsolationLevelOpen(t *testing.T) {
	raw := start(t, "").raw()
	raw.Send(proxytest.Batch("begin", "set nl.k = 3", "set transaction isolation level serializable")...)
	raw.Expect("1 2 C 1 2 C 1 2 C Z:T")
}

func TestRequestsBehindOursSurviveAGoodbye(t *testing.T) {
	f := start(t, "")
	f.submit(countOrders)
	raw := f.raw()
	raw.Send(proxytest.Query(question), proxytest.Query(insert), &pgproto3.Terminate{})
	proxytest.Check(t, raw.Conn.(*net.TCPConn).CloseWrite())
	raw.Expect("T D:4 C Z:I C Z:I")
}
