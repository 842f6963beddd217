package wire

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"runtime/debug"
	"sync"
)

// phase says what happens to the client's requests.
type phase byte

const (
	relaying phase = iota // they go to the server
	draining              // one is claimed, and waits for the replies to earlier ones
	lent                  // they wait while the handler uses the connection
	ending                // they are dropped, while the client gets its last bytes
	closed
)

// session is a logged-in connection. Its loop and its borrower take turns under mu.
type session struct {
	server  *Server
	handler Handler // nil relays everything

	mu              sync.Mutex
	changed         sync.Cond // signalled after each event while lent
	phase           phase
	client, backend *socket
	up, down        flow
	protocol        protocol
	batch           batch
	inRound         bool // the loop holds mu; only the loop uses this

	key          string // BackendKeyData
	encoding     string // client_encoding
	oldEscapes   bool   // standard_conforming_strings is off
	cancels      int    // cancel requests under way; a request sent now could be their victim
	farewellSent bool   // a Terminate or a FATAL error has explained the coming disconnect

	flight    *flight
	failure   *Error // of the first held request, which was taken back
	flushSent bool   // the server has been asked for the replies that draining waits for
	declined  bool   // the handler has given the next request back

	inbox      []byte // replies for the borrower
	overflowed bool   // one was too large to keep
	impatient  bool   // see Loan.EndWithClient
	interrupt  context.CancelFunc
}

// receive reads once from sock and routes what it can.
func (s *session) receive(sock *socket, scratch *scratch) {
	defer func() {
		if cause := recover(); cause != nil {
			s.end(s.panicked(cause))
		}
	}()
	f, route := &s.up, s.routeRequests
	if sock == s.backend {
		f, route = &s.down, s.routeReplies
	}
	var data []byte
	var err error
	if len(f.held) <= headroom {
		data, err = sock.read(append(scratch.plain[:0], f.held...), scratch)
		f.held = keep(data[route(data):])
	} else {
		data, err = sock.read(scratch.plain[:0], scratch)
		f.held = append(f.held, data...)
		f.routeHeld(route)
	}
	switch {
	case sock == s.client && err != nil:
		s.clientGone(err)
	case err != nil:
		s.backendGone(err)
	case sock == s.backend:
		s.pace(len(data))
	}
}

func (f *flow) routeHeld(route func([]byte) int) {
	if f.held = f.held[route(f.held):]; len(f.held) == 0 {
		f.held = nil
	}
}

// keep copies bytes out of a loop's scratch space.
func keep(data []byte) []byte {
	if len(data) == 0 {
		return nil
	}
	return bytes.Clone(data)
}

// resume routes the requests that had to wait.
func (s *session) resume() {
	s.up.routeHeld(s.routeRequests)
}

// settle acts on the session's new state after anything has happened to it.
func (s *session) settle() {
	for s.flush(); s.phase == draining && s.lend(); s.flush() {
		s.resume()
	}
	if s.phase == closed {
		return
	}
	if s.server.draining.Load() && s.atRest() {
		s.end(errShutdown)
		s.flush()
	}
	if s.client.drained && s.phase == relaying && s.cancels == 0 && s.backend.flushed() {
		s.backend.closeWrite()
	}
	// A side is read only while the other takes all that it is given.
	s.client.watch(s.phase != ending && s.backend.flushed() && len(s.up.held) <= headerSize+MaxInspected)
	s.backend.watch(s.phase != ending && s.client.flushed() && len(s.inbox) < readSize)
	if s.client.broken != nil || s.phase == ending && s.client.flushed() {
		s.close()
	} else if s.phase == lent {
		s.changed.Broadcast()
	}
}

// flush sends what is queued, unless the loop is waiting for room to do so.
func (s *session) flush() {
	for _, sock := range s.sockets() {
		if sock.watched&writable == 0 {
			sock.flush()
		}
	}
}

func (s *session) sockets() [2]*socket { return [2]*socket{s.backend, s.client} }

// clientGone goes on after a half-close, as the server would: the client may
// still read replies, or want the requests that are held to take effect.
func (s *session) clientGone(err error) {
	expectsMore := (s.phase != relaying || s.protocol.pending() > 0) && !s.impatient || bytes.HasSuffix(s.up.held, terminateMessage)
	if s.client.drained = errors.Is(err, io.EOF) && expectsMore; !s.client.drained {
		s.log(slog.LevelDebug, "client disconnected", err)
		s.close()
	}
}

func (s *session) backendGone(err error) {
	if s.farewellSent || s.client.drained {
		s.end(nil)
		return
	}
	s.log(slog.LevelWarn, "backend disconnected", err)
	s.end(fatal(codeConnectionFailure, "the server closed the connection unexpectedly"))
}

// end closes the session once the client has taken what is on its way to it,
// and then reason, if it can be told between two messages.
func (s *session) end(reason *Error) {
	if s.phase >= ending {
		return
	}
	if reason != nil && (s.down.rest == 0 || s.down.route != toPeer) {
		s.log(slog.LevelDebug, "ending the connection", reason)
		data, _ := reason.Encode(nil)
		s.client.write(data)
	}
	s.leave(ending)
}

func (s *session) close() {
	if s.phase == closed {
		return
	}
	s.leave(closed)
	s.client.close()
	s.backend.close()
	s.server.forget(s)
}

// leave enters one of the last two phases, and ends a loan.
func (s *session) leave(next phase) {
	if s.phase == lent {
		s.interrupt()
		if key := s.key; s.protocol.pending() > 0 {
			// The server would not notice the disconnect before it has rows to send.
			s.server.tasks.Go(func() { s.server.sendCancel(key) })
		}
	}
	s.phase = next
	s.changed.Broadcast()
}

// shutDown ends the session at once.
func (s *session) shutDown(reason *Error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if key := s.key; s.phase < lent && s.protocol.pending() > 0 { // or it would go on, and commit
		s.server.tasks.Go(func() { s.server.sendCancel(key) })
	}
	s.end(reason)
	s.close()
}

// panicked logs a panic, and returns the error that ends this connection alone.
func (s *session) panicked(cause any) *Error {
	s.log(slog.LevelError, "panic", fmt.Errorf("%v\n%s", cause, debug.Stack()))
	return fatal(codeInternal, "internal error in the proxy")
}

// A Peer tells one connection from another.
type Peer struct {
	Address string // the client's
	PID     uint32 // the backend's
	Key     string // of its cancel requests, which is a secret
}

func (s *session) peer() Peer {
	p := Peer{Address: fmt.Sprint(s.client.peer), Key: s.key}
	if len(s.key) >= 4 {
		p.PID = binary.BigEndian.Uint32([]byte(s.key))
	}
	return p
}

func (s *session) log(level slog.Level, msg string, reason error) {
	s.server.log().Log(context.Background(), level, msg, "client", s.peer().Address, "pid", s.peer().PID, "reason", reason)
}
