package wire

import (
	"maps"
	"runtime"
	"sync"
	"sync/atomic"
	"time"
)

// event is a set of things that a socket is ready for.
type event byte

const (
	readable event = 1 << iota
	writable
)

const (
	// tick is the longest that batching holds a row back.
	tick = time.Millisecond

	// A lone client waits for every wake-up of the proxy, twice a query. Once
	// it has been alone for loneStreak events, the loop polls for spinTime
	// before it sleeps.
	loneStreak = 32
	spinTime   = 100 * time.Microsecond
)

// loop relays for many sessions on one goroutine.
type loop struct {
	server  *Server
	poller  *poller
	sender  sender
	scratch scratch
	stopped atomic.Bool

	mu      sync.Mutex
	sockets []*socket // by descriptor

	round    []*session // locked, having had an event
	unsent   []*socket
	ticking  map[*session]struct{}
	nextTick time.Time
	streak   int // events in a row that were one session's, in the whole server
}

func newLoop(server *Server) (*loop, error) {
	poller, err := newPoller()
	if err != nil {
		return nil, err
	}
	return &loop{server: server, poller: poller, ticking: map[*session]struct{}{}}, nil
}

// run works in rounds: it reads from every socket that is ready, and then sends
// all that this has queued.
func (l *loop) run() {
	defer l.poller.close()
	defer l.sender.close()
	for ; !l.stopped.Load(); l.endRound() {
		for i := range l.wait() {
			if fd, hasInput := l.poller.event(i); fd == l.poller.alarm {
				l.poller.silence()
			} else {
				l.dispatch(fd, hasInput)
			}
		}
		if len(l.ticking) > 0 && !time.Now().Before(l.nextTick) {
			maps.DeleteFunc(l.ticking, func(s *session, _ struct{}) bool { return !l.hold(s).tick(&l.scratch) })
			l.nextTick = time.Now().Add(tick)
		}
	}
}

// hold locks s until the round ends.
func (l *loop) hold(s *session) *session {
	if !s.inRound {
		s.mu.Lock()
		s.inRound, l.round = true, append(l.round, s)
	}
	return s
}

func (l *loop) endRound() {
	for _, s := range l.round {
		for _, sock := range s.sockets() {
			if !sock.flushed() {
				l.unsent = append(l.unsent, sock)
			}
		}
	}
	l.sender.flush(l.unsent)
	wokeBorrower := false
	for _, s := range l.round {
		s.settle()
		wokeBorrower = wokeBorrower || s.phase == lent
		s.inRound = false
		s.mu.Unlock()
	}
	l.round, l.unsent = l.round[:0], l.unsent[:0]
	if wokeBorrower { // it is queued on this processor, which the loop would keep while it waits
		runtime.Gosched()
	}
}

// wait returns how many events there are.
func (l *loop) wait() int {
	if len(l.ticking) > 0 {
		return l.poller.wait(tick)
	}
	if l.streak >= loneStreak {
		for start := time.Now(); time.Since(start) < spinTime; yield() {
			if n := l.poller.wait(0); n > 0 {
				return n
			}
		}
		l.streak = 0 // its queries, or its pauses, are too long for polling to pay
	}
	return l.poller.wait(forever)
}

func (l *loop) dispatch(fd int, hasInput bool) {
	l.mu.Lock()
	sock := l.sockets[fd]
	l.mu.Unlock()
	if sock == nil { // closed since
		return
	}
	l.streak++
	if l.server.lastActive.Load() != sock.session {
		l.server.lastActive.Store(sock.session)
		l.streak = 0
	}
	if s := l.hold(sock.session); hasInput && sock.watched&readable != 0 && s.phase < ending {
		s.receive(sock, &l.scratch)
	}
}

// join hands a session to the loop. It first relays what the login has left
// unread, which is quicker than waking the loop for it, and which no event
// would announce if TLS has read it ahead.
func (l *loop) join(s *session) {
	s.mu.Lock()
	defer s.mu.Unlock()
	scratch := scratchPool.Get().(*scratch)
	defer scratchPool.Put(scratch)
	for _, sock := range s.sockets() {
		l.add(sock)
	}
	for _, sock := range s.sockets() {
		if s.phase < ending && (sock == s.backend || sock.tls != nil) {
			s.receive(sock, scratch)
		}
	}
	s.settle()
}

var scratchPool = sync.Pool{New: func() any { return new(scratch) }}

func (l *loop) add(sock *socket) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.sockets = append(l.sockets, make([]*socket, max(0, sock.fd+1-len(l.sockets)))...)
	l.sockets[sock.fd] = sock
}

func (l *loop) remove(sock *socket) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.sockets[sock.fd] = nil
}

// tickFor has the loop call s.tick until that returns false. It runs on the loop.
func (l *loop) tickFor(s *session) {
	if len(l.ticking) == 0 {
		l.nextTick = time.Now().Add(tick)
	}
	l.ticking[s] = struct{}{}
}

func (l *loop) stop() {
	l.stopped.Store(true)
	l.poller.ring()
}
