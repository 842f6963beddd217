package wire

import "time"

// drain ends each connection once it is between transactions, and returns when none is left or time is up.
func (srv *Server) drain() {
	const lookEvery = 10 * time.Millisecond
	srv.draining.Store(true)
	if open := srv.Stats().Open; open > 0 && srv.DrainTimeout > 0 {
		srv.log().Info("draining", "connections", open)
	}
	for deadline := time.Now().Add(srv.DrainTimeout); srv.Stats().Open > 0 && time.Now().Before(deadline); time.Sleep(lookEvery) {
		for s := range srv.sessions.Range {
			s.(*session).look()
		}
	}
}

func (s *session) look() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.phase != closed {
		s.settle()
	}
}

// atRest reports whether the client would lose nothing but its connection.
func (s *session) atRest() bool {
	return s.phase == relaying && s.protocol.pending() == 0 && s.protocol.status == Idle && s.up.rest == 0 && s.down.rest == 0 &&
		s.client.flushed() && !hasUnsent(s.client.fd) // were it to write to a closed socket, those bytes would be lost
}
