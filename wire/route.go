package wire

import (
	"bytes"
	"encoding/binary"
)

// flow is one direction of a session.
type flow struct {
	held  []byte // read, but not routed yet
	rest  int    // bytes of the current message that are still to come
	route route  // where they go
}

// skip moves past the message of size bytes that begins at data[at], or as
// much of it as has arrived.
func (f *flow) skip(data []byte, at, size int) int {
	n := min(size, len(data)-at)
	f.rest = size - n
	return at + n
}

// peek returns the message that begins data, if enough of it has arrived to look at.
func peek(data []byte) (Message, bool) {
	kind, size := header(data)
	end := headerSize + min(size, MaxInspected)
	if len(data) < end {
		return Message{}, false
	}
	return Message{kind, data[headerSize:end], size > MaxInspected}, true
}

// routeRequests sends the client's bytes on to the server, up to the first
// message that has to wait, and returns how many it has dealt with.
func (s *session) routeRequests(data []byte) int {
	start, at := 0, s.up.skip(data, 0, s.up.rest)
	if s.up.route == nowhere {
		start = at
	}
	for s.phase == relaying && s.cancels == 0 && len(data)-at >= headerSize {
		kind, size := header(data[at:])
		if size < 0 {
			s.end(fatal(codeProtocolViolation, "invalid message length"))
			break
		}
		if s.holds(data[at:]) {
			break
		}
		s.farewellSent = s.farewellSent || kind == terminate
		s.record(data[at:])
		s.protocol.sent(kind, fromClient)
		s.up.route = toPeer
		at = s.up.skip(data, at, headerSize+size)
	}
	s.backend.write(data[start:at])
	if s.phase == draining && s.protocol.pending() > 0 && !s.flushSent {
		s.flushSent = true
		s.backend.write(flushMessage)
	}
	return at
}

var (
	flushMessage     = []byte{flush, 0, 0, 0, 4}
	syncMessage      = []byte{Sync, 0, 0, 0, 4}
	terminateMessage = []byte{terminate, 0, 0, 0, 4}
)

func isRequest(kind byte) bool {
	switch kind {
	case Query, Parse, Bind, Describe, Execute, Close, Sync, FunctionCall:
		return true
	}
	return false
}

// holds reports whether the request that begins data must wait: for the rest of
// its bytes, or because the handler claims it.
func (s *session) holds(data []byte) bool {
	if s.handler == nil || !isRequest(data[0]) {
		return false
	}
	msg, ok := peek(data)
	if !ok {
		return true
	}
	if !s.declined && s.handler.Claims(msg, s.canTakeBack()) {
		s.phase, s.flushSent = draining, false
		return true
	}
	s.declined = false
	return false
}

// routeReplies hands the server's bytes to the client or the borrower, and
// returns how many it has dealt with.
func (s *session) routeReplies(data []byte) int {
	start, at := 0, s.down.skip(data, 0, s.down.rest)
	for len(data)-at >= headerSize {
		kind, size := header(data[at:])
		if size < 0 {
			s.deliver(data[start:at])
			s.end(fatal(codeProtocolViolation, "invalid message length from the server"))
			return len(data)
		}
		to, ok := s.replyRoute(data[at:])
		if !ok {
			break
		}
		if to != s.down.route {
			s.deliver(data[start:at])
			start, s.down.route = at, to
		}
		at = s.down.skip(data, at, headerSize+size)
		if to == toPeer && (kind == dataRow || kind == copyData) {
			at = skipRows(data, at, kind)
		}
	}
	s.deliver(data[start:at])
	return at
}

// skipRows moves past complete messages of one kind. It is all the work done per row.
func skipRows(data []byte, at int, kind byte) int {
	for at < len(data)-headerSize && data[at] == kind {
		length := uint64(binary.BigEndian.Uint32(data[at+1:]))
		if length < 4 || length >= uint64(len(data)-at) {
			break
		}
		at += 1 + int(length)
	}
	return at
}

// replyRoute decides on the reply that begins data, unless too little of it has arrived.
func (s *session) replyRoute(data []byte) (to route, ok bool) {
	kind, size := header(data)
	var msg Message
	switch kind {
	case commandComplete, readyForQuery, errorResponse, parameterStatus, backendKeyData:
		if msg, ok = peek(data); !ok {
			return 0, false
		}
	}
	switch kind {
	case errorResponse:
		failure := decodeError(msg.Body)
		if failure.endsSession() {
			s.farewellSent = true
			return toPeer, true
		}
		if s.claimFailure(msg, failure) {
			return nowhere, true
		}
	case parameterStatus:
		if value, ok := bytes.CutPrefix(msg.Body, []byte("client_encoding\x00")); ok {
			s.encoding = string(bytes.TrimRight(value, "\x00"))
		} else if value, ok := bytes.CutPrefix(msg.Body, []byte("standard_conforming_strings\x00")); ok {
			s.oldEscapes = string(value) == "off\x00"
		}
	case backendKeyData:
		s.server.keys.add(s, string(msg.Body))
	}
	s.follow(kind)
	to = s.protocol.received(kind, msg.Body)
	if to == toBorrower && size > maxBorrowed {
		s.overflowed = true
		to = nowhere
	}
	return to, true
}

func (s *session) deliver(data []byte) {
	switch s.down.route {
	case toPeer:
		s.client.write(data)
	case toBorrower:
		s.inbox = append(s.inbox, data...)
	}
}
