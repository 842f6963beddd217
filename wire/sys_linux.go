//go:build !portable

package wire

import (
	"errors"
	"runtime"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// The calls here bypass Go's scheduler, which would otherwise hand the loop's
// processor to another thread around each wait, and wake threads to do so.

const forever = -time.Millisecond

// busyWait is how long a loop sleeps without telling the scheduler. Signals
// end such a sleep, so it does not hold up the garbage collector.
const busyWait = 5 * time.Millisecond

// poller is a level-triggered epoll instance.
type poller struct {
	fd     int
	alarm  int  // readable once ring is called
	spare  bool // other goroutines have a processor while the loop keeps its own
	events [256]unix.EpollEvent
}

func newPoller() (*poller, error) {
	fd, err := unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	if err != nil {
		return nil, err
	}
	p := &poller{fd: fd, spare: runtime.GOMAXPROCS(0) > 1}
	if p.alarm, err = unix.Eventfd(0, unix.EFD_CLOEXEC|unix.EFD_NONBLOCK); err == nil {
		err = p.watch(p.alarm, 0, readable)
	}
	if err != nil {
		p.close()
		return nil, err
	}
	return p, nil
}

// watch changes the events reported for fd. Any goroutine may call it.
func (p *poller) watch(fd int, had, want event) error {
	op := unix.EPOLL_CTL_MOD
	if had == 0 {
		op = unix.EPOLL_CTL_ADD
	} else if want == 0 { // epoll would go on reporting a hang-up
		op = unix.EPOLL_CTL_DEL
	}
	e := unix.EpollEvent{Fd: int32(fd)}
	if want&readable != 0 {
		e.Events |= unix.EPOLLIN
	}
	if want&writable != 0 {
		e.Events |= unix.EPOLLOUT
	}
	return unix.EpollCtl(p.fd, op, fd, &e)
}

// wait returns how many events there are; perhaps none, even before timeout.
func (p *poller) wait(timeout time.Duration) int {
	if p.spare {
		brief := timeout
		if timeout == forever {
			brief = busyWait
		}
		n, _, errno := unix.RawSyscall6(unix.SYS_EPOLL_PWAIT, uintptr(p.fd),
			uintptr(unsafe.Pointer(&p.events)), uintptr(len(p.events)), uintptr(brief.Milliseconds()), 0, 0)
		if errno != 0 {
			return 0
		}
		if n > 0 || timeout != forever {
			return int(n)
		}
	}
	n, err := unix.EpollWait(p.fd, p.events[:], int(timeout.Milliseconds()))
	if errors.Is(err, unix.EINTR) {
		return 0
	}
	return n
}

// event returns a socket that is ready, and whether for anything but writing.
func (p *poller) event(i int) (fd int, hasInput bool) {
	return int(p.events[i].Fd), p.events[i].Events != unix.EPOLLOUT
}

func (p *poller) ring()    { _, _ = unix.Write(p.alarm, []byte{1, 0, 0, 0, 0, 0, 0, 0}) }
func (p *poller) silence() { _, _ = unix.Read(p.alarm, make([]byte, 8)) }

func (p *poller) close() {
	_ = unix.Close(p.alarm)
	_ = unix.Close(p.fd)
}

// yield lets any other thread that is ready have this CPU.
func yield() { _, _, _ = unix.RawSyscall(unix.SYS_SCHED_YIELD, 0, 0, 0) }

func sysReceive(fd int, p []byte) (int, unix.Errno) {
	n, _, errno := unix.RawSyscall6(unix.SYS_RECVFROM, uintptr(fd), uintptr(unsafe.Pointer(&p[0])), uintptr(len(p)), 0, 0, 0)
	return int(n), errno
}

func sysSend(fd int, p []byte) (int, unix.Errno) {
	n, _, errno := unix.RawSyscall6(unix.SYS_SENDTO, uintptr(fd), uintptr(unsafe.Pointer(&p[0])), uintptr(len(p)), unix.MSG_NOSIGNAL, 0, 0)
	return int(n), errno
}

// hasUnsent reports whether the kernel still holds bytes that it could not send.
func hasUnsent(fd int) bool {
	n, _ := unix.IoctlGetInt(fd, unix.SIOCOUTQNSD)
	return n > 0
}
