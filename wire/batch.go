package wire

import "golang.org/x/sys/unix"

// Postgres writes a result 8 KB at a time, and a wake-up for each write costs
// more than copying it. So in a long result the kernel is told to wake the
// loop only for a large batch, and the loop's tick collects what falls short.
const (
	longResult = 1 << 20 // shorter ones end so soon that a tick's delay would show
	batchSize  = 192 << 10
)

// batch is the state of that for one session.
type batch struct {
	streamed int  // bytes of the current result
	on       bool // the low-water mark is raised
}

// pace turns batching on or off after a read of n bytes from the backend.
func (s *session) pace(n int) {
	b := &s.batch
	b.streamed += n
	// Replication waits for each acknowledgement, so it is never delayed.
	if n == 0 && b.on || s.protocol.pending() == 0 || s.protocol.copy == copyBoth {
		b.streamed = 0
	}
	if on := b.streamed >= longResult; on != b.on {
		b.on = on
		mark := 1
		if on {
			mark = batchSize
			s.backend.loop.tickFor(s)
		}
		// Where the option is not supported, reads just stay small.
		_ = unix.SetsockoptInt(s.backend.fd, unix.SOL_SOCKET, unix.SO_RCVLOWAT, mark)
	}
}

// tick reads what has not filled a batch, and reports whether to tick again.
func (s *session) tick(scratch *scratch) bool {
	switch {
	case s.phase >= ending || !s.batch.on:
		return false
	case s.backend.watched&readable == 0: // the client has stalled
		s.pace(0)
	default:
		s.receive(s.backend, scratch)
	}
	return s.batch.on
}
