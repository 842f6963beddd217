//go:build !linux || portable

package wire

import (
	"errors"
	"runtime"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const forever = -time.Millisecond

// poller uses poll(2), which every Unix has. Each wait costs time for every
// connection, busy or not.
type poller struct {
	alarm, bell int // the two ends of a pipe
	ready       []unix.PollFd

	mu      sync.Mutex
	watched map[int]event
	asleep  bool
}

func newPoller() (*poller, error) {
	var pipe [2]int
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	if err := unix.Pipe(pipe[:]); err != nil {
		return nil, err
	}
	unix.CloseOnExec(pipe[0])
	unix.CloseOnExec(pipe[1])
	p := &poller{alarm: pipe[0], bell: pipe[1], watched: map[int]event{pipe[0]: readable}}
	return p, errors.Join(unix.SetNonblock(p.alarm, true), unix.SetNonblock(p.bell, true))
}

func (p *poller) watch(fd int, _, want event) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.watched[fd] = want; want == 0 {
		delete(p.watched, fd)
	}
	if p.asleep {
		p.ring()
	}
	return nil
}

func (p *poller) wait(timeout time.Duration) int {
	fds := p.fallAsleep()
	_, _ = unix.Poll(fds, int(timeout.Milliseconds()))
	p.mu.Lock()
	defer p.mu.Unlock()
	p.asleep, p.ready = false, fds[:0]
	for _, fd := range fds {
		if fd.Revents != 0 {
			p.ready = append(p.ready, fd)
		}
	}
	return len(p.ready)
}

func (p *poller) fallAsleep() []unix.PollFd {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.asleep = true
	masks := [...]int16{readable: unix.POLLIN, writable: unix.POLLOUT, readable | writable: unix.POLLIN | unix.POLLOUT}
	fds := p.ready[:0]
	for fd, want := range p.watched {
		fds = append(fds, unix.PollFd{Fd: int32(fd), Events: masks[want]})
	}
	return fds
}

func (p *poller) event(i int) (fd int, hasInput bool) {
	return int(p.ready[i].Fd), p.ready[i].Revents != unix.POLLOUT
}

func (p *poller) ring()    { _, _ = unix.Write(p.bell, []byte{0}) }
func (p *poller) silence() { _, _ = unix.Read(p.alarm, make([]byte, 512)) }

func (p *poller) close() {
	_ = unix.Close(p.alarm)
	_ = unix.Close(p.bell)
}

type sender struct{}

func (sender) flush(sockets []*socket) {
	for _, sock := range sockets {
		sock.flush()
	}
}

func (sender) close() {}

func yield() { runtime.Gosched() }

func sysReceive(fd int, p []byte) (int, unix.Errno) { return withErrno(unix.Read(fd, p)) }
func sysSend(fd int, p []byte) (int, unix.Errno)    { return withErrno(unix.Write(fd, p)) }

func withErrno(n int, err error) (int, unix.Errno) {
	errno, _ := errors.AsType[unix.Errno](err)
	return n, errno
}

func hasUnsent(int) bool { return false }
