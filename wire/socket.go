package wire

import (
	"crypto/tls"
	"errors"
	"io"
	"net"
	"sync"

	"golang.org/x/sys/unix"
)

const (
	readSize   = 256 << 10
	headroom   = 4 << 10 // held bytes up to this are copied in front of the next read
	largeWrite = 16 << 10
	tlsSlack   = 64 << 10 // records that TLS has taken in earlier and decrypts only now
)

// scratch is the space that all of a loop's sessions read into.
type scratch struct {
	plain  [headroom + readSize + tlsSlack]byte
	cipher [readSize]byte
}

// socket is one leg of a session. It never blocks, and holds no buffer while
// its peer keeps up.
type socket struct {
	fd      int
	loop    *loop
	session *session
	peer    net.Addr
	watched event

	tls    *tls.Conn // nil on a plain leg
	cipher []byte    // read, and not yet taken by tls

	out     *[]byte // not yet taken by the kernel, from written on
	written int
	broken  error // why writes are dropped
	drained bool  // the peer will send no more
}

var outPool = sync.Pool{New: func() any { return new([]byte) }}

// read appends what has arrived to dst, which is part of scratch.plain. It
// makes one system call, and may return bytes as well as an error.
func (s *socket) read(dst []byte, scratch *scratch) ([]byte, error) {
	if s.tls == nil {
		n, err := s.receive(dst[len(dst) : len(dst)+readSize])
		return dst[:len(dst)+n], err
	}
	n, readErr := s.receive(scratch.cipher[:])
	s.cipher = scratch.cipher[:n]
	for {
		n, err := s.tls.Read(dst[len(dst):cap(dst)])
		dst = dst[:len(dst)+n]
		if errors.Is(err, unix.EAGAIN) {
			return dst, readErr
		}
		if err != nil {
			return dst, err
		}
	}
}

func (s *socket) receive(p []byte) (int, error) {
	n, errno := sysReceive(s.fd, p)
	switch {
	case errno == unix.EAGAIN || errno == unix.EINTR:
		return 0, nil
	case errno != 0:
		return 0, errno
	case n == 0:
		return 0, io.EOF
	}
	return n, nil
}

// write queues data for flush. A large piece is sent at once, to save copying it.
func (s *socket) write(data []byte) {
	switch {
	case len(data) == 0 || s.broken != nil:
	case s.tls != nil:
		_, s.broken = s.tls.Write(data)
	case len(data) >= largeWrite && s.flushed():
		n, errno := sysSend(s.fd, data)
		s.queue(data[s.taken(len(data), n, errno):])
	default:
		s.queue(data)
	}
}

// taken returns how many of size bytes a send has dealt with: all, if the socket is broken.
func (s *socket) taken(size, n int, errno unix.Errno) int {
	switch errno {
	case 0:
		return n
	case unix.EAGAIN, unix.EINTR:
		return 0
	}
	s.broken = errno
	return size
}

func (s *socket) queue(data []byte) {
	if len(data) == 0 {
		return
	}
	if s.out == nil {
		s.out = outPool.Get().(*[]byte)
	}
	*s.out = append(*s.out, data...)
}

func (s *socket) unsent() []byte { return (*s.out)[s.written:] }

func (s *socket) flush() {
	if !s.flushed() {
		s.sent(sysSend(s.fd, s.unsent()))
	}
}

// sent takes the outcome of sending what is unsent.
func (s *socket) sent(n int, errno unix.Errno) {
	if s.written += s.taken(len(s.unsent()), n, errno); s.written == len(*s.out) {
		*s.out = (*s.out)[:0]
		outPool.Put(s.out)
		s.out, s.written = nil, 0
	}
}

func (s *socket) flushed() bool { return s.out == nil }

// watch tells the loop which events to report.
func (s *socket) watch(read bool) {
	var want event
	if read && !s.drained {
		want |= readable
	}
	if !s.flushed() {
		want |= writable
	}
	if want == s.watched {
		return
	}
	if err := s.loop.poller.watch(s.fd, s.watched, want); err != nil {
		s.session.client.broken = err
	}
	s.watched = want
}

func (s *socket) closeWrite() {
	if s.broken != nil {
		return
	}
	if s.tls != nil {
		_ = s.tls.CloseWrite()
	}
	s.flush()
	s.broken, s.out = net.ErrClosed, nil
	_ = unix.Shutdown(s.fd, unix.SHUT_WR)
}

func (s *socket) close() {
	s.closeWrite()
	s.out = nil
	s.watch(false)
	s.loop.remove(s)
	_ = unix.Close(s.fd)
}

// records is a socket as its TLS layer sees it.
type records socket

// Read fails with EAGAIN, which crypto/tls takes as temporary and survives.
func (r *records) Read(p []byte) (int, error) {
	if len(r.cipher) == 0 {
		return 0, unix.EAGAIN
	}
	n := copy(p, r.cipher)
	r.cipher = r.cipher[n:]
	return n, nil
}

func (r *records) Write(p []byte) (int, error) {
	(*socket)(r).queue(p)
	return len(p), nil
}
