package nl

import (
	"context"
	"errors"
	"fmt"

	"pgjury/cache"
	"pgjury/ensemble"
)

// convene runs a jury on the client's connection.
func (c *client) convene(ctx context.Context, s *scope, j job, progress func(string)) (decision, cache.Sharing) {
	config := &c.service.config
	model, err := c.service.budget.Admit(c.login.user, config.Model)
	if err != nil {
		return decision{err: err}, cache.Private
	}
	// One runaway trial must not use up the time of all.
	c.db.Limit(s.Timeout / 2)
	defer c.db.Limit(s.Timeout)
	trials, task, err := c.newTrials(ctx, s, j)
	if err != nil {
		return decision{err: err}, cache.Private
	}
	jury := ensemble.Jury{Model: model, Skills: config.Skills, K: s.K, Procedure: j.procedure, Serial: config.Serial, Progress: progress}
	if c.experiment != nil {
		c.experiment.Adjust(&jury)
	}
	verdict, err := jury.Decide(ctx, trials, task)
	if trials.baseline != nil && ctx.Err() == nil {
		if sql, summary := trials.baseline.cheapest(verdict.Agents); sql != "" {
			verdict.SQL, verdict.Summary, err = sql, summary, nil
		}
	}
	shown := trials.restored(verdict)
	if c.last = lastRows(shown); c.experiment != nil {
		c.experiment.Observe(shown)
	}
	c.noteJury(verdict)

	refusal, refused := errors.AsType[*ensemble.NoAnswer](err)
	for i := 0; refused && i < len(refusal.Candidates); i++ {
		refusal.Candidates[i].SQL = trials.restore(refusal.Candidates[i].SQL)
	}
	switch {
	case err == nil:
		d := decision{agreeing: trials.agreeing(verdict), vote: verdict.Summary}
		if shown := trials.described; shown.Omitted > 0 {
			d.vote += fmt.Sprintf("; they were shown %d of %d tables", len(shown.Offered), len(shown.Offered)+shown.Omitted)
		}
		if trials.described.Terse {
			d.vote += "; the schema's comments did not fit"
		}
		if trials.mayHoldSecrets(verdict) || ctx.Err() != nil { // or the vote was cut short
			return d, cache.Private
		}
		return d, cache.Kept
	case !refused || trials.mayHoldSecrets(verdict):
		return decision{err: err, unlucky: trials.unlucky}, cache.Private
	case j.failure != nil && !trials.unlucky: // an application sends the same bad query again and again
		return decision{err: refusal}, cache.Kept
	}
	return decision{err: refusal}, cache.Waiting
}
