package wire_test

import (
	"context"
	"log/slog"
	"net"
	"testing"
	"time"

	"pgjury/internal/pgtest"
	"pgjury/internal/proxytest"
	"pgjury/wire"
)

// serveUntilStopped returns a server's URL, a function that starts its drain, and its outcome.
func serveUntilStopped(t *testing.T, db *pgtest.DB, server *wire.Server) (address string, stop func(), stopped chan error) {
	backend, err := wire.ParseBackend(backendURL(db))
	check(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	server.Backend, server.Log = backend, slog.New(slog.DiscardHandler)
	ctx, stop := context.WithCancel(t.Context())
	stopped = make(chan error)
	go func() { stopped <- server.Serve(ctx, listener) }()
	return url(listener.Addr().String(), "postgres", db.Name), stop, stopped
}

func TestDrainCancelsWhatOutlastsIt(t *testing.T) {
	db := pgtest.NewDB(t, "")
	address, stop, stopped := serveUntilStopped(t, db, &wire.Server{DrainTimeout: time.Millisecond})
	watcher := connect(t, db.URL())
	sleepers := func() string {
		return value(t, watcher, "select count(*) from pg_stat_activity where datname = current_database() and wait_event = 'PgSleep'")
	}
	dial(t, address).Send(query("select pg_sleep(3600)"))
	proxytest.Eventually(t, "the query runs", func() bool { return sleepers() == "1" })
	stop()
	check(t, <-stopped)
	proxytest.Eventually(t, "the query is cancelled", func() bool { return sleepers() == "0" })
}

func TestDrainLetsATransactionFinish(t *testing.T) {
	server := &wire.Server{DrainTimeout: time.Hour}
	address, stop, stopped := serveUntilStopped(t, pgtest.NewDB(t, "create table t(n int)"), server)
	resting, working := dial(t, address), dial(t, address)
	working.Send(query("begin"))
	working.Expect("C Z:T")
	stop()
	resting.Expect("E:57P01")
	working.Send(query("insert into t values (1)"), query("commit"))
	working.Expect("C Z:T C Z:I E:57P01")
	if check(t, <-stopped); server.Stats() != (wire.Stats{Logins: 2}) {
		t.Errorf("got %+v", server.Stats())
	}
}
