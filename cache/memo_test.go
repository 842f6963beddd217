package cache

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
)

func TestSharing(t *testing.T) {
	for _, c := range []struct {
		name            string
		sharing         Sharing
		together, later int32
	}{
		{"private", Private, 5, 6},
		{"waiting", Waiting, 1, 2},
		{"kept", Kept, 1, 1},
	} {
		t.Run(c.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				memo := NewMemo[string, int32](4)
				var runs atomic.Int32
				release := make(chan struct{})
				ask := func() {
					got, err := memo.Do(t.Context(), "key", func() (int32, Sharing) {
						<-release
						return runs.Add(1), c.sharing
					})
					if got == 0 || err != nil {
						t.Errorf("got %d, %v", got, err)
					}
				}
				var requests sync.WaitGroup
				for range 5 {
					requests.Go(ask)
				}
				synctest.Wait()
				close(release)
				if requests.Wait(); runs.Load() != c.together {
					t.Errorf("5 requests at once made %d runs, want %d", runs.Load(), c.together)
				}
				if ask(); runs.Load() != c.later {
					t.Errorf("one more made %d runs, want %d", runs.Load(), c.later)
				}
			})
		})
	}
}

func TestAWaitingRequestCanLeave(t *testing.T) {
	memo := NewMemo[string, int](4)
	gone, cancel := context.WithCancel(t.Context())
	cancel()
	_, _ = memo.Do(t.Context(), "key", func() (int, Sharing) {
		if _, err := memo.Do(gone, "key", nil); !errors.Is(err, context.Canceled) {
			t.Errorf("got %v", err)
		}
		return 1, Kept
	})
}

func TestOldAndForgottenResultsAreComputedAgain(t *testing.T) {
	memo := NewMemo[int, int](2)
	runs := 0
	ask := func(keys ...int) {
		for _, key := range keys {
			_, _ = memo.Do(t.Context(), key, func() (int, Sharing) { runs++; return key, Kept })
		}
	}
	if ask(1, 2, 3, 2, 3, 1); runs != 4 {
		t.Errorf("%d runs, want 4", runs)
	}
	memo.Forget(1)
	if ask(1, 3); runs != 5 {
		t.Errorf("%d runs, want 5", runs)
	}
}
