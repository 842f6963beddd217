package wire

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"syscall"

	"golang.org/x/sys/unix"
)

// link is one leg of a connection until its login is over. It never reads
// ahead, so nothing is lost when TLS starts or when it moves to a loop.
type link struct {
	io.ReadWriter // conn, or tls
	conn          net.Conn
	tls           *tls.Conn
	carrier       *carrier
}

// carrier is what TLS runs over. It lets the bytes come from elsewhere later.
type carrier struct {
	net.Conn
	bytes io.ReadWriter
}

func (c *carrier) Read(p []byte) (int, error)  { return c.bytes.Read(p) }
func (c *carrier) Write(p []byte) (int, error) { return c.bytes.Write(p) }

func newLink(conn net.Conn) *link {
	return &link{ReadWriter: conn, conn: conn}
}

// startTLS shakes hands as side, which is tls.Client or tls.Server.
func (l *link) startTLS(ctx context.Context, side func(net.Conn, *tls.Config) *tls.Conn, config *tls.Config) error {
	l.carrier = &carrier{l.conn, l.ReadWriter}
	l.tls = side(l.carrier, config)
	l.ReadWriter = l.tls
	return l.tls.HandshakeContext(ctx)
}

// detach takes the link's socket away from Go's poller, and gives it to loop.
func (l *link) detach(loop *loop) (*socket, error) {
	conn, ok := l.conn.(syscall.Conn)
	if !ok {
		return nil, errors.New("the connection is not a socket")
	}
	raw, err := conn.SyscallConn()
	if err != nil {
		return nil, err
	}
	sock := &socket{loop: loop, tls: l.tls, peer: l.conn.RemoteAddr()}
	var dupErr error
	err = raw.Control(func(fd uintptr) { sock.fd, dupErr = unix.FcntlInt(fd, unix.F_DUPFD_CLOEXEC, 0) })
	if err := errors.Join(err, dupErr); err != nil {
		return nil, err
	}
	if l.tls != nil {
		l.carrier.bytes, l.tls = (*records)(sock), nil
	}
	return sock, nil
}

// close ends TLS in good order, without which libpq takes a cancel request for
// failed. It leaves a detached socket alone.
func (l *link) close() {
	if l.tls != nil {
		_ = l.tls.CloseWrite()
	}
	_ = l.conn.Close()
}

// isLoopback reports whether addr is a TCP address on the loopback interface.
func isLoopback(addr net.Addr) bool {
	tcp, ok := addr.(*net.TCPAddr)
	return ok && tcp.IP.IsLoopback()
}
