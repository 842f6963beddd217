package nl

import (
	"context"
	"errors"
	"fmt"
	"time"

	"pgjury/cache"
	"pgjury/internal/sqltext"
)

type decisionKey struct {
	view
	question, sql, parameters string
	earlier, knowledge        string
	k                         int
}

func (j job) key(s *scope) decisionKey {
	key := decisionKey{view: s.view, question: j.question, sql: j.sql, parameters: fmt.Sprint(j.parameters), k: s.K}
	if j.earlier.statement != nil {
		key.earlier = j.earlier.statement.SQL
	}
	if j.knowledge != nil {
		key.knowledge = j.knowledge.Version
	}
	return key
}

// decision is all that requests share of a jury's run.
type decision struct {
	agreeing []*sqltext.Statement // the winner first
	vote     string
	err      error
	stored   bool // it comes from the store
	unlucky  bool // the server, and not the model, may be why there is none
}

// settle returns the SQL for a question or complaint, and tells the client how it came about.
func (c *client) settle(ctx context.Context, s *scope, j job) (reply, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, s.Timeout, errTimeout)
	defer cancel()
	start, memo := time.Now(), c.service.decisions
	key := j.key(s)
	c.last = nil
	d, fresh, err := remember(ctx, c, s, memo, key, func(w *waiting) (decision, cache.Sharing, error) {
		d, sharing := c.decide(ctx, s, j, w)
		return d, sharing, nil
	})
	if err = errors.Join(err, d.err); err != nil {
		return reply{}, c.explainTimeout(ctx, s, err)
	}
	store, id := c.service.config.Store, c.storeID(s, j)
	r := reply{d.agreeing[0].SQL, d.agreeing[0], "jury", func() { store.ForgetAnswer(id); memo.Forget(key) }}
	source := fmt.Sprintf("%.1f s", time.Since(start).Seconds())
	if fresh = fresh && !d.stored; !fresh {
		r.source, source, c.last = "cache", "cached", []lastRow{{skill: "(cache)", sql: r.sql, outcome: d.vote}}
	}
	if !fresh && !j.writes() {
		if err := c.recheck(ctx, s, r); err != nil {
			return reply{}, err
		}
	}
	if !s.Cache { // so that a wrong answer can be got rid of
		r.forget()
	}
	if j.earlier.question != "" {
		source += ", as a follow-up to: " + j.earlier.question
	}
	c.notice(s, fmt.Sprintf("%s (%s)\n%s", d.vote, source, r.sql))
	return r, nil
}

// remember returns memo's value for key, and looks after the connection while
// it waits. The value is fresh if it was computed here, and is not shared if that failed.
func remember[K comparable, V any](ctx context.Context, c *client, s *scope, memo *cache.Memo[K, V], key K,
	compute func(*waiting) (V, cache.Sharing, error),
) (value V, fresh bool, err error) {
	w := c.startWaiting(s)
	defer w.stop()
	here := func() (value V, sharing cache.Sharing) {
		fresh = true
		if value, sharing, err = compute(w); err != nil {
			sharing = cache.Private
		}
		return value, sharing
	}
	if !s.Cache || c.experiment != nil {
		value, _ = here()
		return value, fresh, err
	}
	value, late := memo.Do(ctx, key, here)
	return value, fresh, errors.Join(err, late)
}
