// Package proxytest runs a proxy for a test, and speaks to it message by message.
package proxytest

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"pgjury/wire"
)

// Patience is how long a test waits for what should happen at once.
const Patience = 30 * time.Second

// Start serves backendURL on TCP loopback until the test ends, and returns the address.
func Start(t testing.TB, server *wire.Server, backendURL string) string {
	t.Helper()
	return StartOn(t, server, backendURL, "tcp", "127.0.0.1:0")
}

// StartOn is like Start, for any address.
func StartOn(t testing.TB, server *wire.Server, backendURL, network, address string) string {
	t.Helper()
	listener, err := net.Listen(network, address)
	Check(t, err)
	Serve(t, server, backendURL, listener)
	return listener.Addr().String()
}

// Serve is like Start, for any listener.
func Serve(t testing.TB, server *wire.Server, backendURL string, listener net.Listener) {
	t.Helper()
	var err error
	server.Backend, err = wire.ParseBackend(backendURL)
	Check(t, err)
	server.Log = slog.New(slog.DiscardHandler)
	ctx, cancel := context.WithCancel(context.Background())
	stopped := make(chan error)
	go func() { stopped <- server.Serve(ctx, listener) }()
	t.Cleanup(func() {
		cancel()
		Check(t, <-stopped)
	})
}

// Failer is the part of testing.TB that rapid.T has too.
type Failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

// Check ends the test if there is an error.
func Check(t Failer, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

// Eventually waits for something that happens in another process.
func Eventually(t Failer, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(Patience); !done(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// Raw is a logged-in connection with no driver on top.
type Raw struct {
	*pgconn.HijackedConn
	t Failer
}

// Dial logs in. The caller closes Conn.
func Dial(t Failer, url string) *Raw {
	t.Helper()
	conn, err := pgconn.Connect(context.Background(), url)
	Check(t, err)
	hijacked, err := conn.Hijack()
	Check(t, err)
	return &Raw{hijacked, t}
}

// Send sends the messages in one write.
func (r *Raw) Send(msgs ...pgproto3.FrontendMessage) {
	r.t.Helper()
	for _, msg := range msgs {
		r.Frontend.Send(msg)
	}
	Check(r.t, r.Frontend.Flush())
}

// Receive returns the next message, which is valid until the one after it.
func (r *Raw) Receive() pgproto3.BackendMessage {
	r.t.Helper()
	Check(r.t, r.Conn.SetReadDeadline(time.Now().Add(Patience)))
	msg, err := r.Frontend.Receive()
	Check(r.t, err)
	return msg
}

// Expect reads as many messages as want lists, in the notation of Brief and
// separated by spaces, and compares them. It skips notices.
func (r *Raw) Expect(want string) {
	r.t.Helper()
	var got []string
	for next := range strings.FieldsSeq(want) {
		msg := Brief(r.Receive())
		for msg == "N" {
			msg = Brief(r.Receive())
		}
		if got = append(got, msg); msg != next {
			r.t.Fatalf("got %s, want %s", strings.Join(got, " "), want)
		}
	}
}

// Brief names a message by its type byte and what tests most often compare, as in D:1,a E:42703 Z:I.
func Brief(msg pgproto3.BackendMessage) string {
	switch msg := msg.(type) {
	case *pgproto3.DataRow:
		values := make([]string, len(msg.Values))
		for i, value := range msg.Values {
			values[i] = strings.Trim(fmt.Sprintf("%q", value), `"`)
		}
		return "D:" + strings.Join(values, ",")
	case *pgproto3.ErrorResponse:
		return "E:" + msg.Code
	case *pgproto3.ReadyForQuery:
		return "Z:" + string(msg.TxStatus)
	}
	encoded, _ := msg.Encode(nil)
	return string(encoded[:1])
}

// Statement returns the Parse, Bind and Execute that run sql unnamed.
func Statement(sql string) []pgproto3.FrontendMessage {
	return []pgproto3.FrontendMessage{&pgproto3.Parse{Query: sql}, &pgproto3.Bind{}, &pgproto3.Execute{}}
}

// Batch returns the messages that run the statements unnamed, and one Sync.
func Batch(statements ...string) []pgproto3.FrontendMessage {
	var msgs []pgproto3.FrontendMessage
	for _, sql := range statements {
		msgs = append(msgs, Statement(sql)...)
	}
	return append(msgs, &pgproto3.Sync{})
}

// Query returns a simple Query.
func Query(sql string) *pgproto3.Query { return &pgproto3.Query{String: sql} }
