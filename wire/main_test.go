package wire_test

import (
	"context"
	"crypto/tls"
	"encoding/binary"
	"io"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"pgjury/internal/nl"
	"pgjury/internal/pgtest"
	"pgjury/internal/proxytest"
	"pgjury/wire"
)

func TestMain(m *testing.M) { pgtest.MainNoLeaks(m) }

var (
	check    = proxytest.Check
	query    = proxytest.Query
	endBatch = &pgproto3.Sync{}
	flush    = &pgproto3.Flush{}
)

func url(address, user, database string, params ...string) string {
	return "postgres://" + user + "@" + address + "/" + database + "?" + strings.Join(params, "&")
}

func backendURL(db *pgtest.DB, params ...string) string {
	return "postgres://" + db.Server().Addr + "?" + strings.Join(params, "&")
}

func certificate(t *testing.T) *tls.Certificate {
	cert, err := tls.LoadX509KeyPair(pgtest.NewCert(t))
	check(t, err)
	return &cert
}

// mender claims every failure, and asks the server something before it gives the error back.
type mender struct{}

func (mender) Claims(wire.Message, bool) bool                       { return false }
func (mender) Serve(context.Context, *wire.Loan, wire.Message) bool { return false }
func (mender) ClaimsFailure(wire.Message, *wire.Error) bool         { return true }

func (mender) Mend(ctx context.Context, loan *wire.Loan, msg wire.Message, failure *wire.Error) {
	loan.Send(&pgproto3.Close{ObjectType: 'S', Name: "none"}, endBatch)
	if msg.Type == wire.Parse {
		loan.Send(&pgproto3.Execute{Portal: "none"}) // has the server skip until Sync
	}
	_ = loan.Wait(ctx, nil)
	if loan.Tell(failure); msg.Type == wire.Query {
		loan.Tell(idle)
	}
}

// nosy also claims every request, and gives each back. So the proxy must know,
// at every message, that the server has answered all before it.
type nosy struct{ mender }

func (nosy) Claims(wire.Message, bool) bool { return true }

// aloof looks at every request and claims none.
type aloof struct{ mender }

func (aloof) ClaimsFailure(wire.Message, *wire.Error) bool { return false }

func handledBy(handler wire.Handler) func(map[string]string) wire.Handler {
	return func(map[string]string) wire.Handler { return handler }
}

// eachProxy runs test with the URL of a fresh database, through each kind of proxy.
func eachProxy(t *testing.T, setupSQL string, test func(t *testing.T, db *pgtest.DB, url string)) {
	for _, kind := range []struct {
		name, sslmode string
		newHandler    func(map[string]string) wire.Handler
	}{
		{"plain", "disable", handledBy(aloof{})},
		{"tls", "require", handledBy(aloof{})},
		{"mending", "disable", handledBy(mender{})},
		{"claiming", "disable", handledBy(nosy{})},
		{"repairing", "disable", nl.New(nl.Config{
			Defaults: nl.Settings{Repair: "safe", Timeout: time.Minute, RepairTimeout: time.Minute, Cache: true},
		}).NewHandler},
	} {
		t.Run(kind.name, func(t *testing.T) {
			db := pgtest.NewDB(t, setupSQL)
			server := &wire.Server{Certificate: certificate(t), NewHandler: kind.newHandler}
			address := proxytest.Start(t, server, backendURL(db, "sslmode="+kind.sslmode))
			test(t, db, url(address, "postgres", db.Name, "sslmode="+kind.sslmode))
		})
	}
}

func dial(t *testing.T, url string) *proxytest.Raw {
	raw := proxytest.Dial(t, url)
	t.Cleanup(func() { raw.Conn.Close() })
	return raw
}

func connect(t *testing.T, url string) *pgconn.PgConn {
	t.Helper()
	conn, err := pgconn.Connect(t.Context(), url)
	check(t, err)
	t.Cleanup(func() { conn.Close(context.Background()) })
	return conn
}

func value(t *testing.T, conn *pgconn.PgConn, sql string) string {
	t.Helper()
	results, err := conn.Exec(t.Context(), sql).ReadAll()
	check(t, err)
	return string(results[0].Rows[0][0])
}

func expectError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Fatalf("got %v, want an error with %q", err, want)
	}
}

func packet(code uint32, body string) []byte {
	return append(binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(nil, uint32(8+len(body))), code), body...)
}

// open connects and sends data, without logging in.
func open(t *testing.T, address string, data []byte) net.Conn {
	conn, err := net.Dial("tcp", address)
	check(t, err)
	t.Cleanup(func() { conn.Close() })
	check(t, conn.SetDeadline(time.Now().Add(proxytest.Patience)))
	_, err = conn.Write(data)
	check(t, err)
	return conn
}

// expectFatal reads up to a FATAL error, and checks that the connection then ends.
func expectFatal(t *testing.T, frontend *pgproto3.Frontend, want string) {
	t.Helper()
	for {
		msg, err := frontend.Receive()
		check(t, err)
		if e, ok := msg.(*pgproto3.ErrorResponse); ok {
			if e.Severity != "FATAL" || !strings.Contains(e.Message, want) {
				t.Fatalf("got %s %q, want FATAL %q", e.Severity, e.Message, want)
			}
			break
		}
	}
	if msg, err := frontend.Receive(); err == nil {
		t.Fatalf("got %#v after the error", msg)
	}
}

// fakeBackend calls serve for each connection, after reading its first packet.
func fakeBackend(t *testing.T, serve func(conn net.Conn, first []byte)) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	t.Cleanup(func() { listener.Close() })
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go func() {
				defer conn.Close()
				var length uint32
				if binary.Read(conn, binary.BigEndian, &length) == nil {
					first, _ := io.ReadAll(io.LimitReader(conn, int64(length)-4))
					serve(conn, first)
				}
			}()
		}
	}()
	return listener.Addr().String()
}

func send(conn net.Conn, msgs ...wire.Encoder) {
	var data []byte
	for _, msg := range msgs {
		data, _ = msg.Encode(data)
	}
	_, _ = conn.Write(data)
}

var (
	authOK = &pgproto3.AuthenticationOk{}
	idle   = &pgproto3.ReadyForQuery{TxStatus: 'I'}
)
