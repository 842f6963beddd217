//go:build !portable

package wire

import (
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"
)

// sender flushes many sockets in one system call. Each send wakes a process
// that may then take the loop's CPU, so on a busy machine sending one by one
// costs a context switch apiece.
//
// It uses io_submit(2), which finishes a write to a non-blocking socket before
// it returns, and which containers allow where they block io_uring.
type sender struct {
	context     uintptr // zero until it is needed
	unavailable bool
	blocks      [sendAtOnce]ioBlock
	pointers    [sendAtOnce]*ioBlock
	events      [sendAtOnce]ioEvent
}

const sendAtOnce = 128

// ioBlock and ioEvent are struct iocb and struct io_event of linux/aio_abi.h.
type (
	ioBlock struct {
		data           uint64
		_              [2]uint32
		opcode         uint16
		_              int16
		fd             uint32
		buffer, length uint64
		_              [3]uint64
	}
	ioEvent struct {
		data, _   uint64
		result, _ int64
	}
)

const opcodeWrite = 1 // IOCB_CMD_PWRITE

func (s *sender) flush(sockets []*socket) {
	for some := range slices.Chunk(sockets, sendAtOnce) {
		submitted := 0
		if len(some) > 1 && s.setUp() {
			submitted = s.submit(some)
		}
		for _, sock := range some[submitted:] {
			sock.flush()
		}
	}
}

func (s *sender) setUp() bool {
	if s.context == 0 && !s.unavailable {
		_, _, errno := unix.Syscall(unix.SYS_IO_SETUP, sendAtOnce, uintptr(unsafe.Pointer(&s.context)), 0)
		s.unavailable = errno != 0
	}
	return !s.unavailable
}

// submit returns how many of the sockets the kernel has tried.
func (s *sender) submit(sockets []*socket) int {
	for i, sock := range sockets {
		data := sock.unsent() // on the heap, where it does not move
		s.blocks[i] = ioBlock{
			data: uint64(i), opcode: opcodeWrite, fd: uint32(sock.fd),
			buffer: uint64(uintptr(unsafe.Pointer(&data[0]))), length: uint64(len(data)),
		}
		s.pointers[i] = &s.blocks[i]
	}
	submitted, _, errno := unix.RawSyscall(unix.SYS_IO_SUBMIT, s.context, uintptr(len(sockets)), uintptr(unsafe.Pointer(&s.pointers)))
	if errno != 0 {
		return 0
	}
	for left := submitted; left > 0; {
		n, _, errno := unix.RawSyscall6(unix.SYS_IO_GETEVENTS, s.context, left, left, uintptr(unsafe.Pointer(&s.events)), 0, 0)
		if errno == unix.EINTR {
			continue
		}
		if errno != 0 { // what was sent is unknown, so these streams cannot go on
			for _, sock := range sockets[:submitted] {
				sock.session.client.broken = errno
			}
			s.unavailable = true
			break
		}
		for _, e := range s.events[:n] {
			sockets[e.data].sent(int(e.result), unix.Errno(max(0, -e.result)))
		}
		left -= n
	}
	return int(submitted)
}

func (s *sender) close() {
	if s.context != 0 {
		_, _, _ = unix.Syscall(unix.SYS_IO_DESTROY, s.context, 0, 0)
	}
}
