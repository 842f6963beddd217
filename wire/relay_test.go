package wire_test

import (
	"bytes"
	"io"
	"net"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"pgjury/internal/pgtest"
	"pgjury/internal/proxytest"
	"pgjury/wire"
)

const numbers = "create table numbers(n int primary key)"

func TestFlushNeedsNoSync(t *testing.T) {
	eachProxy(t, "", func(t *testing.T, _ *pgtest.DB, url string) {
		raw := dial(t, url)
		raw.Send(&pgproto3.Parse{Query: "select generate_series(1, 3)"}, &pgproto3.Describe{ObjectType: 'S'}, flush)
		raw.Expect("1 t T")
		raw.Send(&pgproto3.Bind{}, &pgproto3.Execute{MaxRows: 2}, flush)
		raw.Expect("2 D:1 D:2 s")
		raw.Send(&pgproto3.Execute{}, &pgproto3.Parse{Query: "select nothing"}, flush)
		raw.Expect("D:3 C E:42703")
		raw.Send(query("select 'skipped'"), endBatch)
		raw.Expect("Z:I")
	})
}

func TestABatchIsOneTransaction(t *testing.T) {
	eachProxy(t, numbers, func(t *testing.T, _ *pgtest.DB, url string) {
		raw := dial(t, url)
		raw.Send(append(proxytest.Batch("insert into numbers values (1)", "select nothing"), query("select count(*) from numbers"))...)
		raw.Expect("1 2 C E:42703 Z:I T D:0 C Z:I")
	})
}

func TestOneFormatCodeForAllParameters(t *testing.T) {
	eachProxy(t, "", func(t *testing.T, _ *pgtest.DB, url string) {
		raw := dial(t, url)
		raw.Send(&pgproto3.Parse{Query: "select $1::int2 + $2::int2"},
			&pgproto3.Bind{ParameterFormatCodes: []int16{1}, Parameters: [][]byte{{0, 1}, {0, 2}}, ResultFormatCodes: []int16{1}},
			&pgproto3.Execute{}, endBatch)
		raw.Expect(`1 2 D:\x00\x03 C Z:I`)
	})
}

func TestFunctionCall(t *testing.T) {
	eachProxy(t, "", func(t *testing.T, _ *pgtest.DB, url string) {
		const int4pl = 177
		raw := dial(t, url)
		raw.Send(&pgproto3.FunctionCall{Function: int4pl, Arguments: [][]byte{[]byte("2"), []byte("3")}}, query("select 1"))
		if got := raw.Receive().(*pgproto3.FunctionCallResponse).Result; string(got) != "5" {
			t.Errorf("got %q", got)
		}
		raw.Expect("Z:I T D:1 C Z:I")
	})
}

func TestAnErrorKeepsAllItsFields(t *testing.T) {
	eachProxy(t, numbers, func(t *testing.T, _ *pgtest.DB, url string) {
		raw := dial(t, url)
		raw.Send(&pgproto3.Parse{Name: "s", Query: "table numbers"}, endBatch, query("alter table numbers add m int"),
			&pgproto3.Bind{PreparedStatement: "s"}, endBatch)
		raw.Expect("1 Z:I C Z:I")
		if e := raw.Receive().(*pgproto3.ErrorResponse); e.Code != "0A000" || e.Routine != "RevalidateCachedQuery" || e.Line == 0 {
			t.Errorf("got %+v", e)
		}
	})
}

func TestCopy(t *testing.T) {
	row := func(text string) *pgproto3.CopyData { return &pgproto3.CopyData{Data: []byte(text + "\n")} }
	done := &pgproto3.CopyDone{}
	eachProxy(t, numbers+"; create view unwritable as select 1", func(t *testing.T, _ *pgtest.DB, url string) {
		raw := dial(t, url)
		copyIn := proxytest.Batch("copy numbers from stdin")

		raw.Send(copyIn...) // the server ignores this Sync, and the next
		raw.Expect("1 2 G")
		raw.Send(row("1"), endBatch, row("2"), done, endBatch, query("copy numbers to stdout"))
		raw.Expect("C Z:I H d d c C Z:I")

		raw.Send(append(copyIn, row("3"), done, endBatch, query("select 1"))...) // without waiting for G
		raw.Expect("1 2 G C Z:I T D:1 C Z:I")

		raw.Send(query("copy numbers from stdin"), row("bad")) // it fails while the client still sends
		raw.Expect("G E:22P02 Z:I")
		raw.Send(row("4"), done, query("copy numbers from stdin"), &pgproto3.CopyFail{Message: "no"})
		raw.Expect("G E:57014 Z:I")

		raw.Send(proxytest.Batch("copy unwritable from stdin")...) // it fails before it can ignore the Sync
		raw.Expect("1 2 G E:42809 Z:I")
		raw.Send(done, endBatch, query("select count(*) from numbers"))
		raw.Expect("Z:I T D:3 C Z:I")
	})
}

func TestNotificationsArriveWhileIdle(t *testing.T) {
	eachProxy(t, "", func(t *testing.T, db *pgtest.DB, url string) {
		raw := dial(t, url)
		raw.Send(query("listen news"))
		raw.Expect("C Z:I")
		_, err := db.Connect(t).Exec(t.Context(), "notify news")
		check(t, err)
		raw.Expect("A")
	})
}

func TestReplication(t *testing.T) {
	eachProxy(t, numbers+"; create publication everything for all tables", func(t *testing.T, db *pgtest.DB, url string) {
		raw := dial(t, url+"&replication=database")
		raw.Send(query("CREATE_REPLICATION_SLOT " + db.Name + " TEMPORARY LOGICAL pgoutput"))
		for proxytest.Brief(raw.Receive()) != "Z:I" {
			continue
		}
		raw.Send(query("START_REPLICATION SLOT " + db.Name + " LOGICAL 0/0 (proto_version '1', publication_names 'everything')"))
		raw.Expect("W")
		_, err := db.Connect(t).Exec(t.Context(), "insert into numbers values (424242)")
		check(t, err)
		for !bytes.Contains(raw.Receive().(*pgproto3.CopyData).Data, []byte("424242")) {
			continue
		}
		raw.Send(&pgproto3.CopyDone{})
		for proxytest.Brief(raw.Receive()) != "Z:I" {
			continue
		}
	})
}

func TestBothDirectionsFull(t *testing.T) {
	const statements = 300
	payload := strings.Repeat("x", 100_000)
	eachProxy(t, "", func(t *testing.T, _ *pgtest.DB, url string) {
		raw := dial(t, url)
		var writing sync.WaitGroup
		defer writing.Wait()
		writing.Go(func() {
			for range statements {
				send(raw.Conn, query("select '"+payload+"'"))
			}
		})
		for range statements {
			raw.Expect("T")
			if got := raw.Receive().(*pgproto3.DataRow).Values[0]; string(got) != payload {
				t.Fatal("the row differs")
			}
			raw.Expect("C Z:I")
		}
	})
}

func TestRowsAreNotHeldBackAfterALongResult(t *testing.T) {
	eachProxy(t, "", func(t *testing.T, db *pgtest.DB, url string) {
		_, err := db.Connect(t).Exec(t.Context(), "select pg_advisory_lock(1)")
		check(t, err)
		raw := dial(t, url)
		// The notice flushes the rows, and then the statement waits for ever.
		raw.Send(query(`select repeat('x', 1000) from generate_series(1, 5000); do $$ begin raise notice 'sent'; perform pg_advisory_lock(1); end $$`))
		rows := 0
		for msg := raw.Receive(); proxytest.Brief(msg) != "N"; msg = raw.Receive() {
			rows++
		}
		if rows != 5002 {
			t.Errorf("got %d messages", rows)
		}
	})
}

func liveHeap() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

type zeros struct{}

func (zeros) Read(p []byte) (int, error) { clear(p); return len(p), nil }

func TestAGigabyteMessageStreamsInBoundedMemory(t *testing.T) {
	const size = 1 << 30
	backend := fakeBackend(t, func(conn net.Conn, _ []byte) {
		send(conn, authOK, idle)
		_, _ = io.CopyBuffer(struct{ io.Writer }{conn}, struct{ io.Reader }{conn}, make([]byte, 256<<10))
	})
	address := proxytest.Start(t, &wire.Server{NewHandler: handledBy(aloof{})}, "postgres://"+backend+"?sslmode=disable")
	conn := dial(t, url(address, "u", "d", "sslmode=disable")).Conn
	before := liveHeap()
	var writing sync.WaitGroup
	defer writing.Wait()
	writing.Go(func() { // D is Describe on the way up, and DataRow on the way back
		_, _ = io.Copy(conn, io.MultiReader(strings.NewReader("D\x40\x00\x00\x04"), io.LimitReader(zeros{}, size)))
	})
	for _, part := range []int64{size / 2, size/2 + 5} {
		_, err := io.CopyN(io.Discard, conn, part)
		check(t, err)
		if grown := liveHeap() - before; grown > 8<<20 {
			t.Errorf("the heap grew by %d bytes", grown)
		}
	}
}

func TestAClientThatStopsReadingHoldsUpOnlyItself(t *testing.T) {
	eachProxy(t, "", func(t *testing.T, _ *pgtest.DB, url string) {
		stalled, other := dial(t, url), connect(t, url)
		before := liveHeap()
		stalled.Send(query("select repeat('x', 1000), generate_series(1, 100000000)"))
		waiting := func() string {
			return value(t, other, "select count(*) from pg_stat_activity where datname = current_database() and wait_event = 'ClientWrite'")
		}
		proxytest.Eventually(t, "the server waits for the client", func() bool { return waiting() == "1" })
		if grown := liveHeap() - before; grown > 4<<20 {
			t.Errorf("the heap grew by %d bytes", grown)
		}
		stalled.Conn.Close()
		proxytest.Eventually(t, "its backend ends", func() bool {
			return value(t, other, "select count(*) from pg_stat_activity where datname = current_database() and backend_type = 'client backend'") == "1"
		})
	})
}

func TestAClientMayCloseItsHalfAndStillRead(t *testing.T) {
	db := pgtest.NewDB(t, "")
	for _, handler := range []wire.Handler{mender{}, nosy{}} {
		address := proxytest.Start(t, &wire.Server{NewHandler: handledBy(handler)}, backendURL(db, "sslmode=disable"))
		for sql, want := range map[string]string{"select 1 from pg_sleep(0.05)": "T D:1 C Z:I", "select nothing": "E:42703 Z:I"} {
			for _, goodbye := range []flight{nil, {&pgproto3.Terminate{}}} {
				raw := dial(t, url(address, "postgres", db.Name, "sslmode=disable"))
				raw.Send(append(flight{query(sql), query(sql)}, goodbye...)...)
				check(t, raw.Conn.(*net.TCPConn).CloseWrite())
				raw.Expect(want + " " + want)
			}
		}
	}
}

func TestJunkEndsThatConnectionAlone(t *testing.T) {
	eachProxy(t, "", func(t *testing.T, _ *pgtest.DB, url string) {
		bystander := connect(t, url)
		for junk, want := range map[string]string{"Q\x00\x00\x00\x01": "invalid message length", "?\x00\x00\x00\x04": "invalid frontend message type"} {
			raw := dial(t, url)
			_, err := io.WriteString(raw.Conn, junk)
			check(t, err)
			expectFatal(t, raw.Frontend, want)
		}
		if value(t, bystander, "select 1") != "1" {
			t.Error("another connection suffered")
		}
	})
}

func TestATerminatedBackendSaysWhy(t *testing.T) {
	eachProxy(t, "", func(t *testing.T, _ *pgtest.DB, url string) {
		raw := dial(t, url)
		raw.Send(query("select pg_terminate_backend(pg_backend_pid())"))
		expectFatal(t, raw.Frontend, "administrator command")
	})
}

func TestABackendThatDiesOrSendsJunk(t *testing.T) {
	for last, want := range map[string]string{"": "closed the connection unexpectedly", "D\xff\xff\xff\xff": "invalid message length from the server"} {
		backend := fakeBackend(t, func(conn net.Conn, _ []byte) {
			send(conn, authOK, idle)
			_, _ = conn.Read(make([]byte, 100))
			_, _ = io.WriteString(conn, last)
		})
		address := proxytest.Start(t, &wire.Server{}, "postgres://"+backend+"?sslmode=disable")
		raw := dial(t, url(address, "u", "d", "sslmode=disable"))
		raw.Send(query("select 1"))
		expectFatal(t, raw.Frontend, want)
	}
}

func TestShuttingDownTellsTheClients(t *testing.T) {
	db := pgtest.NewDB(t, "")
	var raw *proxytest.Raw
	t.Run("while it runs", func(t *testing.T) {
		raw = proxytest.Dial(t, url(proxytest.Start(t, &wire.Server{}, backendURL(db)), "postgres", db.Name, "sslmode=disable"))
	})
	defer raw.Conn.Close()
	expectFatal(t, raw.Frontend, "shutting down")
}

func TestCancel(t *testing.T) {
	eachProxy(t, "", func(t *testing.T, _ *pgtest.DB, url string) {
		conn, watcher := connect(t, url), connect(t, url)
		result := conn.Exec(t.Context(), "select pg_sleep(3600)")
		proxytest.Eventually(t, "the query runs", func() bool {
			return value(t, watcher, "select count(*) from pg_stat_activity where datname = current_database() and wait_event = 'PgSleep'") == "1"
		})
		check(t, conn.CancelRequest(t.Context()))
		expectError(t, result.Close(), "57014")
		for range 20 { // one that comes too late must spare the next query, and leave no stray reply
			check(t, conn.CancelRequest(t.Context()))
			if got := value(t, conn, "select 1 from pg_sleep(0.002)"); got != "1" {
				t.Fatalf("got %s", got)
			}
		}
	})
}

func TestARequestWaitsForACancelUnderWay(t *testing.T) {
	key := &pgproto3.BackendKeyData{ProcessID: 7, SecretKey: bytes.Repeat([]byte("k"), 32)} // as long as in protocol 3.2
	events, finishCancel := make(chan string, 3), make(chan struct{})
	backend := fakeBackend(t, func(conn net.Conn, first []byte) {
		if bytes.HasSuffix(first, key.SecretKey) {
			events <- "cancel"
			<-finishCancel
			events <- "cancelled"
			return
		}
		send(conn, authOK, key, idle)
		if n, _ := conn.Read(make([]byte, 100)); n > 0 {
			events <- "query"
		}
	})
	address := proxytest.Start(t, &wire.Server{}, "postgres://"+backend+"?sslmode=disable")
	client := url(address, "u", "d", "sslmode=disable", "max_protocol_version=3.2")
	raw := dial(t, client)
	request, err := (&pgproto3.CancelRequest{ProcessID: raw.PID, SecretKey: raw.SecretKey}).Encode(nil)
	check(t, err)
	open(t, address, request)
	got := <-events
	raw.Send(query("select 1"))
	dial(t, client) // takes longer than the query would to get through
	close(finishCancel)
	if got += " " + <-events + " " + <-events; got != "cancel cancelled query" {
		t.Errorf("the server saw: %s", got)
	}
}

func TestABackendWithoutACancelKey(t *testing.T) {
	backend := fakeBackend(t, func(conn net.Conn, first []byte) {
		if first[1] == 3 {
			send(conn, authOK, idle)
			_, _ = conn.Read(make([]byte, 100))
			send(conn, &pgproto3.EmptyQueryResponse{}, idle)
		}
	})
	address := proxytest.Start(t, &wire.Server{}, "postgres://"+backend+"?sslmode=disable")
	conn, err := pgconn.Connect(t.Context(), url(address, "u", "d", "sslmode=disable"))
	check(t, err)
	defer conn.Close(t.Context())
	if len(conn.SecretKey()) > 0 {
		t.Error("the client got a key that cancels nothing")
	}
	check(t, conn.Ping(t.Context()))
}
