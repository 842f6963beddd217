package wire

import (
	"context"
	"encoding/binary"
	"io"
	"sync"
	"time"
)

const cancelTimeout = 5 * time.Second

// keyring finds a session by its cancel key. Clients hold the server's own
// keys, so the process ID in one is the backend's.
type keyring struct {
	sessions sync.Map
}

func (k *keyring) add(s *session, key string) {
	k.remove(s)
	s.key = key
	k.sessions.Store(key, s)
}

func (k *keyring) remove(s *session) {
	k.sessions.CompareAndDelete(s.key, s)
}

// cancel acts on a client's CancelRequest, and returns once it has taken effect.
func (srv *Server) cancel(key string) {
	found, ok := srv.keys.sessions.Load(key)
	if !ok { // perhaps of another proxy behind the same balancer; the server checks it
		if srv.sendCancel(key); srv.StrayCancel != nil {
			srv.StrayCancel(key)
		}
		return
	}
	s := found.(*session)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.phase == lent {
		s.interrupt()
		return
	}
	s.cancels++
	s.mu.Unlock()
	srv.sendCancel(key)
	s.mu.Lock()
	s.cancels--
	if s.phase == relaying {
		s.resume()
	}
	s.settle()
}

// sendCancel returns when the server has signalled the backend, which it shows
// by closing the connection.
func (srv *Server) sendCancel(key string) {
	if key == "" { // the backend gave none
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), cancelTimeout)
	defer cancel()
	err := srv.Backend.connect(ctx, nil, func(backend *link) error {
		defer backend.close()
		if _, err := backend.Write(startupPacket(cancelRequestCode, []byte(key))); err != nil {
			return err
		}
		_, _ = io.Copy(io.Discard, backend)
		return nil
	})
	if err != nil {
		srv.log().Warn("cancel request failed", "reason", err)
	}
}

func startupPacket(code uint32, body []byte) []byte {
	packet := binary.BigEndian.AppendUint32(nil, uint32(8+len(body)))
	return append(binary.BigEndian.AppendUint32(packet, code), body...)
}
