package wire_test

import (
	"context"
	"log/slog"
	"net"
	"testing"
	"time"

	"pgjury/internal/pgtest"
	"pgjury/wire"
)

func TestDrainLetsATransactionFinish(t *testing.T) {
	db := pgtest.NewDB(t, "create table t(n int)")
	backend, err := wire.ParseBackend(backendURL(db))
	check(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	server := &wire.Server{Backend: backend, DrainTimeout: time.Hour, Log: slog.New(slog.DiscardHandler)}
	ctx, stop := context.WithCancel(t.Context())
	stopped := make(chan error)
	go func() { stopped <- server.Serve(ctx, listener) }()

	address := url(listener.Addr().String(), "postgres", db.Name)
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
