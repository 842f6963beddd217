// Package cache remembers results: in memory, where identical requests share one computation, and in a Store.
package cache

import (
	"context"
	"sync"

	lru "github.com/hashicorp/golang-lru/v2"
)

// Sharing says who besides its computer may have a result.
type Sharing int

// Each kind of Sharing includes the one before.
const (
	Private Sharing = iota // nobody: one of the waiting requests takes over
	Waiting                // the requests that are waiting for it
	Kept                   // later requests too
)

// Memo is a bounded cache, safe for concurrent use.
type Memo[K comparable, V any] struct {
	kept *lru.Cache[K, V]

	mu      sync.Mutex
	running map[K]*run[V]
}

type run[V any] struct {
	done    chan struct{}
	value   V
	sharing Sharing
}

// NewMemo returns a Memo that keeps the size most recently used results.
func NewMemo[K comparable, V any](size int) *Memo[K, V] {
	kept, err := lru.New[K, V](size)
	if err != nil {
		panic(err)
	}
	return &Memo[K, V]{kept: kept, running: map[K]*run[V]{}}
}

// Do returns the result for key: a kept one, that of an identical request
// under way, or else its own from compute. It fails only if ctx ends while it
// waits. Unlike singleflight it computes on the caller's goroutine, so compute
// may use what only the caller owns, and it lets a result be withheld.
func (m *Memo[K, V]) Do(ctx context.Context, key K, compute func() (V, Sharing)) (V, error) {
	for {
		m.mu.Lock()
		if value, ok := m.kept.Get(key); ok {
			m.mu.Unlock()
			return value, nil
		}
		r, ok := m.running[key]
		if !ok {
			r = &run[V]{done: make(chan struct{})}
			m.running[key] = r
			m.mu.Unlock()
			defer m.finish(key, r)
			r.value, r.sharing = compute()
			return r.value, nil
		}
		m.mu.Unlock()
		select {
		case <-r.done:
			if r.sharing != Private {
				return r.value, nil
			}
		case <-ctx.Done():
			var none V
			return none, context.Cause(ctx)
		}
	}
}

func (m *Memo[K, V]) finish(key K, r *run[V]) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if r.sharing == Kept {
		m.kept.Add(key, r.value)
	}
	delete(m.running, key)
	close(r.done)
}

// Forget drops the result kept for key.
func (m *Memo[K, V]) Forget(key K) {
	m.kept.Remove(key)
}
