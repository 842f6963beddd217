package wire

import (
	"context"
	"net"
	"sync"
	"time"
)

// spareLife is how long a spare waits for a client. It is short, because the
// backend goes by the pg_hba.conf of the moment when it was forked.
const spareLife = time.Second

// spare dials ahead while clients connect in quick succession, so that the
// server has forked a backend by the time the next one arrives. Nothing is
// sent on the connection before then, and it belongs to no user.
type spare struct {
	conns chan net.Conn // unbuffered: the goroutine that dialled holds the spare

	mu      sync.Mutex
	last    time.Time // of a login
	pending bool
}

func (s *spare) take() net.Conn {
	select {
	case conn := <-s.conns:
		return conn
	default:
		return nil
	}
}

// due notes a login, and reports whether to call offer.
func (s *spare) due() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	due := !s.pending && time.Since(s.last) < spareLife
	s.last, s.pending = time.Now(), s.pending || due
	return due
}

func (s *spare) offer(ctx context.Context, backend *Backend) {
	ctx, cancel := context.WithTimeout(ctx, spareLife)
	defer cancel()
	if conn, err := backend.dial(ctx); err == nil {
		select {
		case s.conns <- conn:
		case <-ctx.Done():
			_ = conn.Close()
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.pending = false
}
