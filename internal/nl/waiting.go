package nl

import (
	"sync"
	"time"
)

const (
	// Work counts as long, and shows its progress, after this time.
	longWork = time.Second
	// A client that has heard nothing for this long is told that work goes on.
	reassureAfter = 10 * time.Second
)

// waiting looks after a client and its connection while a jury is out.
type waiting struct {
	client  *client
	scope   *scope
	start   time.Time
	timer   *time.Timer
	cancels int64 // that other proxies had got for this connection, or -1 if that is not known

	mu      sync.Mutex
	stopped bool
	told    time.Time
}

func (c *client) startWaiting(s *scope) *waiting {
	w := &waiting{client: c, scope: s, start: time.Now(), cancels: -1}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.timer = time.AfterFunc(w.period(), w.tick)
	return w
}

// watchCancels makes a cancel count from now on, and not only from the first tick. It costs a read of the store.
func (w *waiting) watchCancels() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.cancels = w.client.strayCancels()
}

func (w *waiting) period() time.Duration {
	if w.scope.patience > 0 {
		return min(longWork, w.scope.patience/4)
	}
	return longWork
}

func (w *waiting) tick() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.stopped {
		return
	}
	w.client.loan.EndWithClient()
	if n := w.client.strayCancels(); w.cancels >= 0 && n > w.cancels {
		w.client.loan.Interrupt()
	} else if w.cancels < 0 {
		w.cancels = n
	}
	if w.scope.patience > 0 {
		_ = w.client.db.Ping() // a lost connection ends the jury through its context
	}
	if time.Since(w.told) >= reassureAfter {
		w.tell(w.client.service.modelStatus("the jury is at work"))
	}
	w.timer.Reset(w.period())
}

func (w *waiting) progress(line string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.tell(line)
}

func (w *waiting) tell(line string) {
	if time.Since(w.start) >= longWork {
		w.told = time.Now()
		w.client.notice(w.scope, line)
	}
}

// stop returns once the connection is no longer in use.
func (w *waiting) stop() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.stopped = true
	w.timer.Stop()
}

// modelStatus says why the model is not ready, or returns ready if it is.
func (s *Service) modelStatus(ready string) string {
	if s.config.ModelStatus != nil {
		if status := s.config.ModelStatus(); status != "" {
			return "the proxy is " + status
		}
	}
	return ready
}
