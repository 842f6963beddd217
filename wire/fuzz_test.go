package wire

import (
	"bytes"
	"context"
	"io"
	"log/slog"
	"slices"
	"testing"
)

func FuzzStartup(f *testing.F) {
	login := startupPacket(3<<16|5, []byte("user\x00u\x00_pq_.x\x001\x00\x00"))
	f.Add(login)
	f.Add(slices.Concat(startupPacket(gssRequestCode, nil), startupPacket(sslRequestCode, nil), login))
	f.Add(startupPacket(cancelRequestCode, []byte("12345678")))
	f.Fuzz(func(t *testing.T, data []byte) {
		client := &link{ReadWriter: struct {
			io.Reader
			io.Writer
		}{bytes.NewReader(data), io.Discard}}
		code, body, err := readStartup(t.Context(), client, nil)
		if err != nil {
			return
		}
		first, err := parseStartup(code, body)
		if err != nil {
			return
		}
		// What the server is sent must be valid, say the same, and ask for nothing unknown.
		client.ReadWriter = bytes.NewBuffer(first.packet())
		code, body, err = readStartup(t.Context(), client, nil)
		if err != nil {
			t.Fatal(err)
		}
		second, err := parseStartup(code, body)
		if err != nil || second.version > newestVersion || len(second.extensions) > 0 || !bytes.Equal(second.forwarded, first.forwarded) {
			t.Fatalf("%+v became %+v, %v", first, second, err)
		}
	})
}

type onlooker struct{}

func (onlooker) Claims(Message, bool) bool                    { return false }
func (onlooker) Serve(context.Context, *Loan, Message) bool   { return false }
func (onlooker) ClaimsFailure(Message, *Error) bool           { return false }
func (onlooker) Mend(context.Context, *Loan, Message, *Error) {}

// relayed routes both streams, cut into pieces, and returns what each peer would get.
func relayed(requests, replies []byte, piece int) (up, down []byte, valid bool) {
	// A socket with something queued only ever adds to it.
	s := &session{
		server: &Server{Log: slog.New(slog.DiscardHandler)}, handler: onlooker{}, protocol: newProtocol(),
		client: &socket{out: &down}, backend: &socket{out: &up},
	}
	feed := func(f *flow, route func([]byte) int, data []byte) {
		for chunk := range slices.Chunk(data, piece) {
			if f.held = append(f.held, chunk...); s.phase == relaying {
				f.routeHeld(route)
			}
		}
	}
	feed(&s.up, s.routeRequests, requests)
	feed(&s.down, s.routeReplies, replies)
	return append(up, s.up.held...), append(down, s.down.held...), s.phase == relaying
}

func FuzzFrames(f *testing.F) {
	f.Add([]byte("Q\x00\x00\x00\x06a\x00E\x00\x00\x00\x04S\x00\x00\x00\x04c\x00\x00\x00\x04"),
		[]byte("Z\x00\x00\x00\x05ID\x00\x00\x00\x06abD\x00\x00\x00\x04Z\x00\x00\x00\x05TG\x00\x00\x00\x04E\x00\x00\x00\x05\x00"), uint8(3))
	f.Fuzz(func(t *testing.T, requests, replies []byte, piece uint8) {
		up, down, valid := relayed(requests, replies, int(piece)+1)
		if _, _, validWhole := relayed(requests, replies, 1<<20); valid != validWhole {
			t.Fatalf("in pieces valid is %v", valid)
		}
		if valid && (!bytes.Equal(up, requests) || !bytes.Equal(down, replies)) {
			t.Fatalf("got %q and %q", up, down)
		}
	})
}

func TestRelayingAllocatesNothing(t *testing.T) {
	var up, down []byte
	s := &session{handler: onlooker{}, protocol: protocol{status: Idle}, client: &socket{out: &down}, backend: &socket{out: &up}}
	requests := []byte("P\x00\x00\x00\x04B\x00\x00\x00\x04E\x00\x00\x00\x04S\x00\x00\x00\x04")
	replies := []byte("1\x00\x00\x00\x042\x00\x00\x00\x04D\x00\x00\x00\x04C\x00\x00\x00\x06a\x00Z\x00\x00\x00\x05I")
	allocations := testing.AllocsPerRun(100, func() {
		up, down = up[:0], down[:0]
		s.routeRequests(requests)
		s.routeReplies(replies)
	})
	if allocations > 0 || s.protocol.pending() > 0 {
		t.Errorf("%v allocations, %d requests pending", allocations, s.protocol.pending())
	}
}
