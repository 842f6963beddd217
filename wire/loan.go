package wire

import (
	"bytes"
	"context"
	"errors"
	"io"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"
)

// Handler steps in for one client. No two of its methods run at once.
type Handler interface {
	// Claims reports whether Serve should get msg. It is asked about every
	// request, perhaps twice and ahead of the replies to earlier ones, so it
	// must be quick and keep nothing of msg. If mendable is false, a failure
	// of msg is unlikely to be one that Mend can have.
	Claims(msg Message, mendable bool) bool

	// Serve gets a claimed request once all earlier ones are answered, unless
	// the server would skip it. It either answers it in full and returns true,
	// or returns false to have it sent as it is. ctx ends when the client
	// cancels or leaves.
	Serve(ctx context.Context, loan *Loan, msg Message) bool

	// ClaimsFailure sees each error in the client's requests, and reports
	// whether Mend should get it. Mend can have only that of a Query or Parse
	// outside a transaction, when nothing of its batch has run and no later
	// batch has been sent. For any other, msg is the zero Message.
	ClaimsFailure(msg Message, failure *Error) bool

	// Mend answers a failed request in full, on a connection that is idle
	// again. The requests that the server skipped after it then come anew.
	Mend(ctx context.Context, loan *Loan, msg Message, failure *Error)
}

// maxBorrowed is the largest reply that a borrower is given.
const maxBorrowed = 64 << 20

// ErrClosed is what Wait returns once either end has gone.
var ErrClosed = errors.New("the connection is closed")

// lend starts the handler if the server has answered everything. It reports
// whether the claimed request must be relayed after all.
func (s *session) lend() (declined bool) {
	// Waiting for the client too keeps one that never reads from piling up the handler's answers.
	if s.protocol.copy == copyNone && (s.protocol.pending() > 0 || s.cancels > 0 || !s.client.flushed()) {
		return false
	}
	msg, _ := peek(s.up.held)
	if s.failure == nil && (s.protocol.copy != copyNone || s.protocol.status == Skipping && msg.Type != Sync) {
		s.phase, s.declined = relaying, true
		return true
	}
	msg.Body = bytes.Clone(msg.Body)
	failure := s.failure
	ctx, cancel := context.WithCancel(context.Background())
	s.phase, s.interrupt, s.inbox = lent, cancel, nil
	s.server.tasks.Go(func() {
		defer cancel()
		defer func() {
			if cause := recover(); cause != nil {
				s.shutDown(s.panicked(cause))
			}
		}()
		if failure == nil {
			s.endLoan(s.handler.Serve(ctx, &Loan{s: s}, msg))
			return
		}
		s.handler.Mend(ctx, &Loan{s: s}, msg, failure)
		s.endLoan(true)
	})
	return false
}

// endLoan goes on after a request that is either answered or goes to the server.
func (s *session) endLoan(answered bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.phase != lent {
		return
	}
	s.phase, s.interrupt, s.inbox, s.failure, s.impatient = relaying, nil, nil, nil, false
	if s.declined = !answered; answered {
		_, size := header(s.up.held)
		s.up.rest, s.up.route = headerSize+size, nowhere
		s.forgetFlight()
	}
	s.resume()
	s.settle()
}

// Loan is a Handler's use of its client's connection, valid until Serve or Mend
// returns, and not for concurrent use except for Tell, Peer, Interrupt and EndWithClient. Send and Forward queue
// requests, and Wait makes the round trip.
type Loan struct {
	s        *session
	requests []request
	encoded  []byte
	err      error // from encoding
	replies  *pgproto3.Frontend
}

// Peer identifies the connection.
func (l *Loan) Peer() Peer {
	l.s.mu.Lock()
	defer l.s.mu.Unlock()
	return l.s.peer()
}

// Interrupt acts as a cancel request from the client would.
func (l *Loan) Interrupt() {
	l.s.mu.Lock()
	defer l.s.mu.Unlock()
	if l.s.phase == lent {
		l.s.interrupt()
	}
}

// Send queues requests whose replies Wait reports.
func (l *Loan) Send(msgs ...pgproto3.FrontendMessage) { l.queue(fromBorrower, msgs) }

// Forward queues requests whose replies, except for an error, go to the client.
func (l *Loan) Forward(msgs ...pgproto3.FrontendMessage) { l.queue(forClient, msgs) }

func (l *Loan) queue(from origin, msgs []pgproto3.FrontendMessage) {
	for _, msg := range msgs {
		encoded, err := msg.Encode(l.encoded)
		if err != nil {
			l.err = err
			return
		}
		l.requests = append(l.requests, request{encoded[len(l.encoded)], from})
		l.encoded = encoded
	}
}

// Wait sends what is queued and returns once the server has answered or
// skipped it all. It calls each, if not nil, with every reply but an error,
// which it returns as an *Error; a reply is valid only during the call. When
// ctx ends, the running statement is cancelled, and no cancel request outlives
// the call.
func (l *Loan) Wait(ctx context.Context, each func(pgproto3.BackendMessage)) error {
	if err := l.transmit(); err != nil {
		return err
	}
	defer l.cancelWhenDone(ctx)()
	if l.replies == nil {
		l.replies = pgproto3.NewFrontend((*inbox)(l.s), nil)
	}
	var failure error
	for {
		msg, err := l.replies.Receive()
		if errors.Is(err, errAnswered) {
			return failure
		}
		if tooLarge, ok := errors.AsType[*Error](err); ok {
			return tooLarge
		}
		if err != nil {
			l.Abandon(err)
			return ErrClosed
		}
		if e, ok := msg.(*pgproto3.ErrorResponse); ok && failure == nil {
			failure = &Error{*e}
		} else if !ok && each != nil {
			each(msg)
		}
	}
}

func (l *Loan) transmit() error {
	if n := len(l.requests); n > 0 && l.requests[n-1].kind != Sync {
		l.Send(&pgproto3.Flush{})
	}
	requests, encoded, err := l.requests, l.encoded, l.err
	l.requests, l.encoded, l.err = requests[:0], encoded[:0], nil
	if err != nil {
		return err
	}
	s := l.s
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.phase != lent {
		return ErrClosed
	}
	s.forgetFlight()
	for _, r := range requests {
		s.protocol.sent(r.kind, r.origin)
	}
	s.backend.write(encoded)
	s.settle()
	return nil
}

// cancelAgain is the pause between cancel requests. The server drops one that
// arrives between two messages.
const cancelAgain = 100 * time.Millisecond

func (l *Loan) cancelWhenDone(ctx context.Context) (stop func()) {
	answered, stopped := make(chan struct{}), make(chan struct{})
	unregister := context.AfterFunc(ctx, func() {
		defer close(stopped)
		for pause := cancelAgain / 10; ; pause = cancelAgain {
			select {
			case <-answered:
				return
			case <-time.After(pause):
				l.s.server.sendCancel(l.s.key)
			}
		}
	})
	return func() {
		close(answered)
		if !unregister() {
			<-stopped
		}
	}
}

// Tell sends messages to the client.
func (l *Loan) Tell(msgs ...Encoder) {
	var data []byte
	for _, msg := range msgs {
		if encoded, err := msg.Encode(data); err == nil {
			data = encoded
		}
	}
	s := l.s
	s.mu.Lock()
	defer s.mu.Unlock()
	for s.phase == lent && s.down.rest > 0 && s.down.route == toPeer {
		s.changed.Wait()
	}
	if s.phase == lent {
		s.client.write(data)
		s.settle()
	}
}

// EndWithClient is for long work. It makes the end of the client's stream end
// the connection, where otherwise the requests before it would still be served.
func (l *Loan) EndWithClient() {
	s := l.s
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.impatient = true; s.client.drained {
		s.clientGone(io.EOF)
	}
}

// Abandon ends a connection that the borrower cannot hand back in good order.
func (l *Loan) Abandon(cause error) {
	l.s.shutDown(fatal(codeInternal, "the proxy could not restore the connection: %v", cause))
}

// State is what the proxy knows of a lent connection.
type State struct {
	Status      Status
	Encoding    string // client_encoding
	OldEscapes  bool   // standard_conforming_strings is off
	Transaction uint64 // differs from one transaction to the next
	Begins      uint64 // grows when the client executes BEGIN
	Executed    bool   // the client has run a statement by Execute since the server was last Idle
}

// State returns the state as of the last Wait.
func (l *Loan) State() State {
	s := l.s
	s.mu.Lock()
	defer s.mu.Unlock()
	return State{s.protocol.status, s.encoding, s.oldEscapes, s.protocol.transaction, s.protocol.begins, s.protocol.executed}
}

// inbox reads the replies that a session has routed to its borrower.
type inbox session

var errAnswered = errors.New("all requests are answered")

func (in *inbox) Read(p []byte) (int, error) {
	s := (*session)(in)
	s.mu.Lock()
	defer s.mu.Unlock()
	for s.phase == lent && len(s.inbox) == 0 {
		switch {
		case s.protocol.pending() > 0 || s.down.rest > 0:
			s.changed.Wait()
		case s.overflowed:
			s.overflowed = false
			return 0, Errorf(codeLimitExceeded, "a row is larger than %d MB", maxBorrowed>>20)
		default:
			return 0, errAnswered
		}
	}
	if s.phase != lent {
		return 0, ErrClosed
	}
	n := copy(p, s.inbox)
	s.inbox = s.inbox[n:]
	s.settle()
	return n, nil
}
