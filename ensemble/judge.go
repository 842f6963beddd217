package ensemble

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"
)

const (
	maxLeaders  = 3
	judgeTokens = 16
)

// leaders returns the groups that the judge could put first.
func leaders(answers []*group) []*group {
	n := 1
	for n < min(len(answers), maxLeaders) && 2*answers[n].votes() > answers[0].votes() {
		n++
	}
	return answers[:n]
}

// judge compares every pair of groups in both orders, which cancels a model's
// liking for one position, and counts their wins.
func (r *run) judge(ctx context.Context, groups []*group) error {
	if len(groups) < 2 {
		return nil
	}
	r.progress(fmt.Sprintf("judging %d different results", len(groups)))
	r.judged = true
	var mu sync.Mutex
	calls, ctx := errgroup.WithContext(ctx)
	calls.SetLimit(r.width())
	for _, a := range groups {
		for _, b := range slices.DeleteFunc(slices.Clone(groups), func(g *group) bool { return g == a }) {
			calls.Go(func() error {
				if err := ctx.Err(); err != nil {
					return err
				}
				chat := r.opening.judgeChat(a.speaker(), b.speaker())
				reply, err := r.Model.Complete(ctx, Request{Messages: chat, MaxTokens: judgeTokens})
				mu.Lock()
				defer mu.Unlock()
				if r.usage.Add(reply.Usage); ctx.Err() == nil {
					r.outage = cmp.Or(r.outage, err)
				}
				if choice, ok := parseChoice(reply); ok {
					[]*group{a, b}[choice].wins++
				}
				return err
			})
		}
	}
	return calls.Wait()
}
