package wire

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"log/slog"
	"net"
	"os"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
)

// Server relays clients to one backend. Set its fields before calling Serve.
type Server struct {
	Backend *Backend

	// Certificate, if set, is offered to all clients and required of remote ones.
	Certificate *tls.Certificate

	// AllowPasswordless admits a login that needed no password even when the
	// listener or the backend is not on TCP loopback.
	AllowPasswordless bool

	// LoginTimeout limits the time from connecting to being authenticated.
	// Zero means a minute.
	LoginTimeout time.Duration

	// NewHandler returns the Handler for a client, given its startup
	// parameters. If it is nil, everything is relayed. Replication
	// connections get no Handler.
	NewHandler func(params map[string]string) Handler

	// StrayCancel, if set, gets the key of each cancel request for a connection
	// that is not this Server's. The request goes to the backend in any case.
	StrayCancel func(key string)

	// DrainTimeout is how long transactions may go on once Serve's context has ended.
	DrainTimeout time.Duration

	// Log gets the reasons for refusals and disconnects. Nil means slog.Default.
	Log *slog.Logger

	tls                   *tls.Config
	loops                 []*loop
	joined, left, refused atomic.Int64
	draining              atomic.Bool
	lastActive            atomic.Pointer[session]
	sessions              sync.Map
	keys                  keyring
	spare                 spare
	logins                sync.WaitGroup
	tasks                 sync.WaitGroup // loops, handlers and their cancel requests
}

// Serve accepts clients on the listeners until ctx ends. It then closes the
// listeners, drains and closes the connections, and returns when all its work has stopped.
func (srv *Server) Serve(ctx context.Context, listeners ...net.Listener) error {
	if srv.Certificate != nil {
		srv.tls = &tls.Config{
			Certificates: []tls.Certificate{*srv.Certificate}, NextProtos: []string{alpn},
			SessionTicketsDisabled: true, // as in Postgres, whose clients do not resume
		}
	}
	srv.spare.conns = make(chan net.Conn)
	defer srv.stop()
	// A loop relays for several backends' worth of CPUs.
	for range max(1, runtime.GOMAXPROCS(0)/4) {
		loop, err := newLoop(srv)
		if err != nil {
			return err
		}
		srv.loops = append(srv.loops, loop)
		srv.tasks.Go(loop.run)
	}
	for _, listener := range listeners {
		srv.logins.Go(func() { srv.accept(ctx, listener) })
	}
	<-ctx.Done()
	for _, listener := range listeners {
		_ = listener.Close()
	}
	return nil
}

func (srv *Server) stop() {
	srv.logins.Wait()
	srv.drain()
	for s := range srv.sessions.Range {
		s.(*session).shutDown(errShutdown)
	}
	for _, loop := range srv.loops {
		loop.stop()
	}
	srv.tasks.Wait()
}

var errShutdown = fatal(codeAdminShutdown, "terminating connection because the proxy is shutting down")

func (srv *Server) accept(ctx context.Context, listener net.Listener) {
	for {
		conn, err := listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil { // out of descriptors, most likely
			srv.log().Warn("could not accept a connection", "reason", err)
			time.Sleep(100 * time.Millisecond)
			continue
		}
		srv.logins.Go(func() {
			if srv.welcome(ctx, conn, listener.Addr()) && srv.spare.due() {
				srv.spare.offer(ctx, srv.Backend)
			}
		})
	}
}

// welcome takes a new connection as far as a loop, or tells it why not.
func (srv *Server) welcome(ctx context.Context, conn net.Conn, listener net.Addr) (loggedIn bool) {
	client := newLink(conn)
	defer client.close()
	timeout := cmp.Or(srv.LoginTimeout, time.Minute)
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	defer context.AfterFunc(ctx, func() { _ = conn.SetReadDeadline(time.Now()) })()
	_ = conn.SetWriteDeadline(time.Now().Add(timeout + time.Second))

	err := srv.logIn(ctx, client, listener)
	switch {
	case err == nil:
		return true
	case err == io.EOF: //nolint:errorlint // only the client's own, between messages: a port check, or psql asking for a password
		return false
	case errors.Is(ctx.Err(), context.Canceled):
		err = errShutdown
	case ctx.Err() != nil || errors.Is(err, os.ErrDeadlineExceeded):
		err = fatal(codeConnectionFailure, "the login did not finish within %v", timeout)
	}
	srv.refused.Add(1)
	srv.log().Info("connection refused", "client", conn.RemoteAddr().String(), "reason", err)
	_ = writeMessage(client, asFatal(err))
	return false
}

func (srv *Server) logIn(ctx context.Context, client *link, listener net.Addr) error {
	code, body, err := readStartup(ctx, client, srv.tls)
	if err != nil {
		return err
	}
	if code == cancelRequestCode {
		srv.cancel(string(body))
		return io.EOF // it gets no reply
	}
	startup, err := parseStartup(code, body)
	if err != nil {
		return err
	}
	if peer := client.conn.RemoteAddr(); srv.tls != nil && client.tls == nil && peer.Network() == "tcp" && !isLoopback(peer) {
		return fatal(codeUnauthorized, "the proxy requires TLS of remote clients").WithHint("Connect with sslmode=require or stricter.")
	}
	l := &login{server: srv, listener: listener, startup: startup, client: client}
	if err = l.run(ctx); err == nil {
		err = srv.start(l)
	}
	if l.backend != nil {
		l.backend.close()
	}
	return err
}

// start moves an authenticated connection to a loop.
func (srv *Server) start(l *login) (err error) {
	s := &session{server: srv, protocol: newProtocol()}
	s.changed.L = &s.mu
	s.down.held = []byte{authentication, 0, 0, 0, 8, 0, 0, 0, 0} // leaves with the messages that follow it
	if srv.NewHandler != nil && !l.startup.isReplication() {
		s.handler = srv.NewHandler(l.startup.params)
	}
	loop := srv.loops[srv.joined.Load()%int64(len(srv.loops))]
	if s.backend, err = l.backend.detach(loop); err != nil {
		return err
	}
	if s.client, err = l.client.detach(loop); err != nil {
		_ = unix.Close(s.backend.fd)
		return err
	}
	s.client.session, s.backend.session = s, s
	srv.joined.Add(1)
	srv.sessions.Store(s, nil)
	loop.join(s)
	return nil
}

func (srv *Server) forget(s *session) {
	srv.keys.remove(s)
	srv.sessions.Delete(s)
	srv.left.Add(1)
}

// Stats counts connections.
type Stats struct{ Open, Logins, Refused int64 }

// Stats may be called at any time.
func (srv *Server) Stats() Stats {
	left, joined := srv.left.Load(), srv.joined.Load()
	return Stats{joined - left, joined, srv.refused.Load()}
}

func (srv *Server) log() *slog.Logger {
	return cmp.Or(srv.Log, slog.Default())
}
