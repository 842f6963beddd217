package wire

import (
	"bytes"
	"slices"
	"sync"
)

// flight is a copy of the requests that were sent to a server with no work to lose, up to one
// Sync or Query. It is kept only while none of them has run, so that if one
// fails, it and those that the server then skips can be taken back.
type flight struct {
	data     bytes.Buffer
	requests int  // in data, less Flush, which has no reply
	bound    bool // there is a Bind, so a later Parse will fail too late
	ended    bool
}

var flightPool = sync.Pool{New: func() any { return new(flight) }}

// canTakeBack reports whether the failure of a Query or Parse sent now would be offered to the handler.
func (s *session) canTakeBack() bool {
	if f := s.flight; f != nil {
		return !f.ended && !f.bound
	}
	p := &s.protocol
	return p.pending() == 0 && (p.status == Idle || p.status == InBatch && !p.bound)
}

// record adds the message that begins data, and is about to be sent, to the flight.
func (s *session) record(data []byte) {
	kind, size := header(data)
	if s.flight == nil {
		if s.handler == nil || kind != Query && kind != Parse && kind != Close || !s.canTakeBack() {
			return
		}
		s.flight = flightPool.Get().(*flight)
	}
	f := s.flight
	if f.ended || !isRequest(kind) && kind != flush || headerSize+size > min(len(data), MaxInspected-f.data.Len()) {
		s.forgetFlight()
		return
	}
	f.data.Write(data[:headerSize+size])
	if kind != flush {
		f.requests++
	}
	f.bound, f.ended = f.bound || kind == Bind, request{kind: kind}.endsWithReady()
}

// follow forgets the flight at a reply which shows that something has run.
func (s *session) follow(reply byte) {
	if head := s.protocol.head().kind; reply != notice && (reply == errorResponse || head != Parse && head != Describe && head != Close) {
		s.forgetFlight()
	}
}

func (s *session) forgetFlight() {
	if f := s.flight; f != nil {
		f.data.Reset()
		*f = flight{data: f.data}
		flightPool.Put(f)
		s.flight = nil
	}
}

// unanswered returns the flight from its oldest pending request on.
func (f *flight) unanswered(pending int) []byte {
	data := f.data.Bytes()
	for answered := f.requests - pending; len(data) > 0; {
		kind, size := header(data)
		if kind != flush {
			if answered--; answered < 0 {
				break
			}
		}
		data = data[headerSize+size:]
	}
	return data
}

// claimFailure shows the handler an error in one of the client's requests. If
// the handler claims it, that request and those after it are held once more, as
// if they had not been sent.
func (s *session) claimFailure(reply Message, failure *Error) bool {
	head := s.protocol.head()
	if s.handler == nil || s.phase > draining || head.origin != fromClient {
		return false
	}
	var failed Message
	var again []byte
	if s.flight != nil && (head.kind == Query || head.kind == Parse) && !reply.Truncated && !s.client.drained {
		if again = s.flight.unanswered(s.protocol.pending()); len(again) > 0 {
			failed, _ = peek(again)
		}
	}
	if !s.handler.ClaimsFailure(failed, failure) || failed.Type == 0 {
		return false
	}
	s.up.held = slices.Concat(again, s.up.held)
	s.failure, s.phase, s.flushSent = failure, draining, true
	s.protocol.received(errorResponse, nil)
	if s.protocol.pending() > 0 {
		s.protocol.queue[s.protocol.first].origin = fromBorrower // holds back its ReadyForQuery
	} else {
		s.protocol.sent(Sync, fromBorrower)
		s.backend.write(syncMessage)
	}
	s.forgetFlight()
	return true
}
