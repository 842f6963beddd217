package budget

import (
	"context"
	"errors"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"pgjury/ensemble"
)

type modelFunc func(ensemble.Request) ensemble.Reply

func (f modelFunc) Complete(_ context.Context, req ensemble.Request) (ensemble.Reply, error) {
	return f(req), nil
}

var costsTen = modelFunc(func(ensemble.Request) ensemble.Reply {
	return ensemble.Reply{Usage: ensemble.Usage{Prompt: 9, Completion: 1}}
})

func call(ctx context.Context, b *Budget, role string, model ensemble.Model) error {
	m, err := b.Admit(role, model)
	if err == nil {
		_, err = m.Complete(ctx, ensemble.Request{})
	}
	return err
}

func TestRolesTakeTurns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, served := New(Limits{Calls: 1}, nil), ""
		var calls sync.WaitGroup
		for _, role := range "aaaaxbbc" {
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			calls.Go(func() {
				_ = call(ctx, b, string(role), modelFunc(func(ensemble.Request) ensemble.Reply {
					served += string(role)
					time.Sleep(time.Second)
					return ensemble.Reply{}
				}))
			})
			if synctest.Wait(); role == 'x' {
				cancel()
			}
		}
		if calls.Wait(); served != "aabcaba" || b.Waiting() != 0 || b.queue.taken != 0 {
			t.Errorf("served %s, and %d places are still taken", served, b.queue.taken)
		}
	})
}

func TestLimitsHoldForEachRoleAndPassWithTime(t *testing.T) {
	for flag, limits := range map[string]Limits{"--rate": {PerMinute: 3}, "--daily-tokens": {DailyTokens: 25}} {
		synctest.Test(t, func(t *testing.T) {
			b := New(limits, nil)
			for range 3 {
				if err := call(t.Context(), b, "a", costsTen); err != nil {
					t.Fatal(err)
				}
			}
			if exceeded, _ := errors.AsType[Exceeded](call(t.Context(), b, "a", costsTen)); !strings.Contains(string(exceeded), flag) {
				t.Errorf("%s: got %q", flag, exceeded)
			}
			other := call(t.Context(), b, "b", costsTen)
			if time.Sleep(24 * time.Hour); other != nil || call(t.Context(), b, "a", costsTen) != nil {
				t.Errorf("%s holds for another role or day", flag)
			}
		})
	}
}

func TestAJuryStopsAtItsTokensEvenIfNoneAreReported(t *testing.T) {
	m, _ := New(Limits{JuryTokens: 150}, nil).Admit("a", modelFunc(func(ensemble.Request) ensemble.Reply { return ensemble.Reply{Text: strings.Repeat("x", 400)} }))
	for n := range 3 {
		if _, err := m.Complete(t.Context(), ensemble.Request{}); (err == nil) != (n < 2) {
			t.Errorf("call %d: got %v", n, err)
		}
	}
}

func TestAPanicIsOnlyThatCallsError(t *testing.T) {
	b := New(Limits{Calls: 1}, nil)
	if call(t.Context(), b, "a", modelFunc(func(ensemble.Request) ensemble.Reply { panic("oops") })) == nil || call(t.Context(), b, "a", costsTen) != nil {
		t.Error("the panic was lost, or kept its place")
	}
}
