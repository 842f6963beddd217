package wire_test

import (
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"

	"pgjury/internal/pgtest"
	"pgjury/internal/proxytest"
	"pgjury/wire"
)

var sslRequest, gssRequest = packet(1234<<16|5679, ""), packet(1234<<16|5680, "")

// negotiations logs in, and returns the NegotiateProtocolVersion messages on the way.
func negotiations(t *testing.T, conn net.Conn) (all string) {
	for frontend := pgproto3.NewFrontend(conn, nil); ; {
		msg, err := frontend.Receive()
		check(t, err)
		switch msg := msg.(type) {
		case *pgproto3.NegotiateProtocolVersion:
			all += fmt.Sprintf("%x%v", msg.NewestMinorProtocol, msg.UnrecognizedOptions)
		case *pgproto3.ErrorResponse:
			t.Fatal(msg.Message)
		case *pgproto3.ReadyForQuery:
			return all
		}
	}
}

func TestVersionsAreNegotiatedOnceAsTheServerWould(t *testing.T) {
	db := pgtest.NewDB(t, "")
	address := proxytest.Start(t, &wire.Server{}, backendURL(db))
	for _, minor := range []uint32{0, 2, 3, 9999} {
		for _, option := range []string{"", "_pq_.a\x001\x00_pq_.b\x00\x00"} {
			startup := packet(3<<16|minor, "user\x00postgres\x00"+option+"\x00")
			want := negotiations(t, open(t, db.Server().Addr, startup))
			if got := negotiations(t, open(t, address, startup)); got != want {
				t.Errorf("3.%d %q: got %q, want %q", minor, option, got, want)
			}
		}
	}
}

func TestANewerBackendIsHeldToWhatTheProxyKnows(t *testing.T) {
	startups := make(chan string, 1)
	backend := fakeBackend(t, func(conn net.Conn, first []byte) {
		startups <- string(first)
		send(conn, authOK, idle)
	})
	address := proxytest.Start(t, &wire.Server{}, "postgres://"+backend+"?sslmode=disable")
	if got := negotiations(t, open(t, address, packet(3<<16|7, "_pq_.zip\x00on\x00user\x00u\x00\x00"))); got != "30002[_pq_.zip]" {
		t.Errorf("the client was told %s", got)
	}
	if got := <-startups; got != "\x00\x03\x00\x02user\x00u\x00\x00" {
		t.Errorf("the backend got %q", got)
	}
}

func TestGSSRequestAndThenTLS(t *testing.T) {
	db := pgtest.NewDB(t, "")
	conn := open(t, proxytest.Start(t, &wire.Server{Certificate: certificate(t)}, backendURL(db)), append(gssRequest, sslRequest...))
	if answers, _ := io.ReadAll(io.LimitReader(conn, 2)); string(answers) != "NS" {
		t.Fatalf("got %q", answers)
	}
	// A query sent along with the startup packet must not be lost inside TLS.
	secure := tls.Client(conn, &tls.Config{InsecureSkipVerify: true})
	flight, _ := query("select 1").Encode(packet(3<<16, "user\x00postgres\x00\x00"))
	_, err := secure.Write(flight)
	check(t, err)
	for frontend := pgproto3.NewFrontend(secure, nil); ; {
		msg, err := frontend.Receive()
		if check(t, err); proxytest.Brief(msg) == "D:1" {
			break
		}
	}
}

func TestDirectTLSNeedsALPN(t *testing.T) {
	conn := open(t, proxytest.Start(t, &wire.Server{Certificate: certificate(t)}, "postgres://127.0.0.1:1"), nil)
	expectFatal(t, pgproto3.NewFrontend(tls.Client(conn, &tls.Config{InsecureSkipVerify: true}), io.Discard), "ALPN")
}

func TestStartupOptionsReachTheServer(t *testing.T) {
	eachProxy(t, "", func(t *testing.T, _ *pgtest.DB, url string) {
		conn := connect(t, url+"&options=-c%20work_mem%3D7MB&application_name=shop")
		if got := value(t, conn, "show work_mem") + conn.ParameterStatus("application_name"); got != "7MBshop" {
			t.Errorf("got %s", got)
		}
	})
}

func TestABadStartEndsThatConnectionAlone(t *testing.T) {
	db := pgtest.NewDB(t, "")
	address := proxytest.Start(t, &wire.Server{}, backendURL(db))
	bystander := connect(t, url(address, "postgres", db.Name, "sslmode=disable"))
	for want, data := range map[string][]byte{
		"invalid length":                    []byte("GET / HTTP/1.1\r\n\r\n"),
		"incomplete startup packet":         packet(3<<16, "user\x00postgres\x00\x00")[:12],
		"unsupported frontend protocol 2.0": packet(2<<16, ""),
		"invalid startup packet layout":     packet(3<<16, "user\x00postgres"),
		"no PostgreSQL user name":           packet(3<<16, "\x00"),
		`database "absent" does not exist`:  packet(3<<16, "user\x00postgres\x00database\x00absent\x00\x00"),
		"has no certificate":                {0x16, 3, 1, 0},
		"expected a password":               append(packet(3<<16, "user\x00"+pgtest.SCRAMUser+"\x00\x00"), "Q\x00\x00\x00\x04"...),
	} {
		conn := open(t, address, data)
		if want == "incomplete startup packet" {
			check(t, conn.(*net.TCPConn).CloseWrite())
		}
		expectFatal(t, pgproto3.NewFrontend(conn, nil), want)
	}
	if value(t, bystander, "select 1") != "1" {
		t.Error("another connection suffered")
	}
}

func TestAStalledLoginTimesOut(t *testing.T) {
	silent := fakeBackend(t, func(conn net.Conn, _ []byte) { _, _ = io.Copy(io.Discard, conn) })
	address := proxytest.Start(t, &wire.Server{LoginTimeout: 50 * time.Millisecond}, "postgres://"+silent+"?sslmode=disable")
	startup := packet(3<<16, "user\x00postgres\x00\x00")
	for _, sent := range []int{0, 10, len(startup)} {
		expectFatal(t, pgproto3.NewFrontend(open(t, address, startup[:sent]), nil), "did not finish within 50ms")
	}
}

func TestABackendThatIsDown(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	address := proxytest.Start(t, &wire.Server{}, "postgres://"+listener.Addr().String())
	listener.Close()
	expectFatal(t, pgproto3.NewFrontend(open(t, address, packet(3<<16, "user\x00u\x00\x00")), nil), "could not connect to the server")
}

func TestClientsInASeriesFindABackendDialledAhead(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	defer listener.Close()
	address := proxytest.Start(t, &wire.Server{}, "postgres://"+listener.Addr().String()+"?sslmode=disable")
	accept := func() net.Conn {
		conn, err := listener.Accept()
		check(t, err)
		t.Cleanup(func() { conn.Close() })
		return conn
	}
	logIn := func(backend func() net.Conn) {
		client := open(t, address, packet(3<<16, "user\x00u\x00\x00"))
		send(backend(), authOK, idle)
		negotiations(t, client)
	}
	logIn(accept)
	logIn(accept)

	accept().Close() // a spare that the server has dropped costs the client nothing
	logIn(accept)

	if sent, err := io.ReadAll(accept()); len(sent) > 0 || err != nil { // an unused one is closed without a word
		t.Errorf("the server got %q, %v", sent, err)
	}
}
