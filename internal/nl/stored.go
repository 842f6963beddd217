package nl

import (
	"context"
	"encoding/json"

	"pgjury/cache"
	"pgjury/internal/sqltext"
)

// storedDecision is a decision in the store.
type storedDecision struct {
	Agreeing []string
	Vote     string
}

// storeID is like a decisionKey, but holds for other proxies and other configurations too.
func (c *client) storeID(s *scope, j job) string {
	return digest(c.service.identity, j.key(s), j.procedure, j.failure != nil)
}

// decide returns the stored decision for a job, or else convenes a jury and stores its answer.
func (c *client) decide(ctx context.Context, s *scope, j job, w *waiting) (decision, cache.Sharing) {
	store, id := c.service.config.Store, c.storeID(s, j)
	if w.watchCancels(); !s.Cache {
		return c.convene(ctx, s, j, w.progress)
	}
	if text, ok := store.Answer(id); ok {
		if d, ok := decodeDecision(text); ok {
			return d, cache.Kept
		}
	}
	d, sharing := c.convene(ctx, s, j, w.progress)
	if d.err == nil && sharing == cache.Kept {
		stored := storedDecision{Vote: d.vote}
		for _, statement := range d.agreeing {
			stored.Agreeing = append(stored.Agreeing, statement.SQL)
		}
		data, _ := json.Marshal(stored)
		store.KeepAnswer(id, string(data))
	}
	return d, sharing
}

func decodeDecision(text string) (d decision, ok bool) {
	var stored storedDecision
	if json.Unmarshal([]byte(text), &stored) != nil {
		return d, false
	}
	for _, sql := range stored.Agreeing {
		statement, err := sqltext.Parse(sql)
		if err != nil {
			return d, false
		}
		d.agreeing = append(d.agreeing, statement)
	}
	d.vote, d.stored = stored.Vote, true
	return d, len(d.agreeing) > 0
}

// cancelCounter is what a proxy signals when it gets a cancel for a connection of another. The key is a secret.
func cancelCounter(key string) string { return "cancel " + digest(key) }

// strayCancels is -1 if the store cannot tell.
func (c *client) strayCancels() int64 {
	if n, ok := c.service.config.Store.Total(cancelCounter(c.loan.Peer().Key)); ok {
		return n
	}
	return -1
}

// PassOnCancel is a wire.Server's StrayCancel.
func (s *Service) PassOnCancel(key string) { s.config.Store.Signal(cancelCounter(key)) }
