package wire

// Status is the server's state once it has answered every request sent so far.
type Status byte

// The first three are what ReadyForQuery reports; the others occur between two Syncs.
const (
	Idle     Status = 'I'
	InBlock  Status = 'T'
	Aborted  Status = 'E'
	InBatch  Status = 'B' // in an implicit transaction, which the next Sync commits
	Unsure   Status = '?' // InBatch or InBlock: COMMIT AND CHAIN and ROLLBACK TO have the tags of COMMIT and ROLLBACK
	Skipping Status = 'S' // after an error, discarding requests until Sync
)

// route is where a message goes.
type route byte

const (
	toPeer route = iota
	toBorrower
	nowhere
)

// origin says who made a request, and so who gets its replies.
type origin byte

const (
	fromClient   origin = iota
	fromBorrower        // all replies go to the borrower
	forClient           // made by the borrower, who gets only an error; the rest is the client's
)

type request struct {
	kind   byte
	origin origin
}

// endsWithReady reports whether ReadyForQuery is the request's last reply.
func (r request) endsWithReady() bool {
	return r.kind == Sync || r.kind == Query || r.kind == FunctionCall
}

// copyMode is the server's part in the COPY sub-protocol, as far as it matters here.
type copyMode byte

const (
	copyNone copyMode = iota
	copyIn            // the server ignores Sync until CopyDone or CopyFail
	copyBoth          // likewise, and it streams replication data
)

// protocol follows the server's state from the headers of both streams. It
// holds the requests that still await their last reply, oldest first.
type protocol struct {
	queue  []request
	first  int // index of the oldest request
	status Status
	copy   copyMode

	transaction uint64 // these three are as in State
	begins      uint64
	executed    bool
	bound       bool // anyone has made or run a portal since the server was last Idle
}

// newProtocol returns the state just after authentication, with ReadyForQuery to come.
func newProtocol() protocol {
	return protocol{queue: []request{{kind: Sync}}, status: Idle}
}

func (p *protocol) pending() int { return len(p.queue) - p.first }

// head returns the request being answered, or the zero request, whose replies are the client's.
func (p *protocol) head() request {
	if p.pending() == 0 {
		return request{}
	}
	return p.queue[p.first]
}

// maxCopyEnds bounds the queue against a flood of CopyDone, which has no reply
// and so, unlike other requests, meets no back-pressure.
const maxCopyEnds = 1 << 20

// sent records a message on its way to the server.
func (p *protocol) sent(kind byte, from origin) {
	switch kind {
	case copyDone, copyFail:
		if p.copy != copyNone {
			p.copy = copyNone
		} else if p.pending() > 0 && p.pending() < maxCopyEnds {
			// It may end a COPY that the server has yet to announce.
			p.queue = append(p.queue, request{kind: copyDone})
		}
	case Sync:
		if p.copy == copyNone {
			p.queue = append(p.queue, request{kind, from})
		}
	case Query, FunctionCall, Parse, Bind, Describe, Execute, Close:
		if p.status != Skipping || p.pending() > 0 {
			p.queue = append(p.queue, request{kind, from})
		}
	}
}

// received records a reply and returns where it goes. Only CommandComplete and
// ReadyForQuery need their body.
func (p *protocol) received(kind byte, body []byte) route {
	head := p.head()
	switch kind {
	case notification, parameterStatus:
		return toPeer
	case errorResponse:
		p.failed(head)
		if head.origin == forClient {
			return toBorrower
		}
	case readyForQuery:
		if !p.ready(head, body) {
			return toPeer
		}
	case copyInResponse:
		p.startCopy(copyIn)
	case copyBothResponse:
		p.startCopy(copyBoth)
	case commandComplete:
		p.completed(head, body)
	}
	if completes(kind, head.kind) {
		if p.status == Idle {
			p.status = InBatch
		}
		p.bound = p.bound || head.kind == Bind || head.kind == Execute
		p.pop()
	}
	if head.origin == fromBorrower {
		return toBorrower
	}
	return toPeer
}

// completes reports whether reply is the last one to an extended-protocol request.
func completes(reply, request byte) bool {
	switch reply {
	case parseComplete:
		return request == Parse
	case bindComplete:
		return request == Bind
	case closeComplete:
		return request == Close
	case rowDescription, noData:
		return request == Describe
	case commandComplete, emptyQuery, portalSuspended:
		return request == Execute
	}
	return false
}

// ready reports whether the ReadyForQuery was expected. One is not when a COPY
// failed before it read a Sync that it would have ignored.
func (p *protocol) ready(head request, body []byte) bool {
	if len(body) == 1 {
		p.status = Status(body[0])
	}
	if p.status == Idle {
		p.transaction++
		p.executed, p.bound = false, false
	}
	if !head.endsWithReady() {
		return false
	}
	p.pop()
	return true
}

func (p *protocol) failed(head request) {
	p.copy = copyNone
	if p.pending() == 0 || head.endsWithReady() {
		return
	}
	p.status = Skipping
	for p.pending() > 0 && p.head().kind != Sync {
		p.pop()
	}
}

// completed follows transaction control between two ReadyForQuery messages. Of
// a borrower's only BEGIN counts, since it undoes all else that it does.
func (p *protocol) completed(head request, tag []byte) {
	begins := string(tag) == "BEGIN\x00" || string(tag) == "START TRANSACTION\x00"
	if head.origin == fromClient {
		p.executed = p.executed || head.kind == Execute
		commits := string(tag) == "COMMIT\x00" || string(tag) == "PREPARE TRANSACTION\x00"
		if commits || begins && p.status == Unsure {
			p.transaction++
		}
		if commits || string(tag) == "ROLLBACK\x00" {
			p.status = Unsure
		} else if begins {
			p.begins++
		}
	}
	if begins {
		p.status = InBlock
	}
}

// startCopy forgets the Syncs that the server will now ignore.
func (p *protocol) startCopy(mode copyMode) {
	if p.pending() == 0 {
		return
	}
	next := p.first + 1
	end := next
	for end < len(p.queue) && p.queue[end].kind == Sync {
		end++
	}
	if end == len(p.queue) {
		p.copy = mode
	} else if p.queue[end].kind == copyDone {
		end++
	}
	p.queue = append(p.queue[:next], p.queue[end:]...)
}

// idleQueue is the capacity that a queue may keep when it is empty.
const idleQueue = 512

func (p *protocol) pop() {
	p.first++
	for p.head().kind == copyDone { // no COPY claimed it, so the server ignores it
		p.first++
	}
	switch {
	case p.pending() == 0 && cap(p.queue) > idleQueue:
		p.queue, p.first = nil, 0
	case p.first >= p.pending():
		p.queue, p.first = append(p.queue[:0], p.queue[p.first:]...), 0
	}
}
