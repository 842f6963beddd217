package nl

import (
	"context"
	"errors"
	"fmt"
	"time"

	"pgjury/cache"
	"pgjury/ensemble"
	"pgjury/internal/marker"
	"pgjury/internal/sqltext"
	"pgjury/wire"
)

// maxQuestion is the longest question, in bytes.
const maxQuestion = 8 << 10

// reply is the SQL whose rows answer one of our statements.
type reply struct {
	sql     string
	written *sqltext.Statement // set if a model wrote it
	forget  func()             // drops it from the cache
}

// ran takes the outcome of running the SQL. If today's data makes it fail, the
// next asker gets a new jury.
func (r reply) ran(err error) error {
	if failure, ok := errors.AsType[*wire.Error](err); ok && r.forget != nil && failure.Code != codeCanceled {
		r.forget()
	}
	return err
}

// resolve turns a question or a SHOW into SQL.
func (c *client) resolve(ctx context.Context, s marker.Statement) (reply, error) {
	if s.Kind == marker.Show {
		return c.show(s.Name)
	}
	question := c.decode(s.Text)
	switch {
	case c.service.config.Model == nil:
		return reply{}, wire.Errorf("55000", "questions are turned off: the proxy runs with --model none")
	case question == "":
		return reply{}, wire.Errorf("42601", "the question is empty").WithHint("Write it after the marker, as in: nl: how many orders are there?")
	case len(s.Text) > maxQuestion:
		return reply{}, wire.Errorf("54000", "the question is longer than %d kB", maxQuestion>>10)
	}
	scope, err := c.readScope(ctx)
	if err != nil {
		return reply{}, err
	}
	r, err := c.settle(ctx, scope, job{question: question})
	if s.Kind == marker.AskSQL {
		if refusal, ok := errors.AsType[*ensemble.NoAnswer](err); ok && refusal.Kind == ensemble.AsksForWrite {
			r.sql, err = refusal.Candidates[0].SQL, nil
		}
		r = reply{sql: selectText("sql", r.sql)}
	}
	return r, err
}

func (c *client) show(name string) (reply, error) {
	scope, err := c.readSettings()
	if err != nil {
		return reply{}, err
	}
	if name == "last" {
		return reply{sql: selectLast(c.last)}, nil
	}
	return reply{sql: selectText("nl."+name, settings[name].show(scope.Settings))}, nil
}

// job is what a jury is called for.
type job struct {
	question                string
	failed, code, complaint string // a failing query and the server's error
}

type decisionKey struct {
	view
	job
	k int
}

// decision is all that requests share of a jury's run.
type decision struct {
	statement *sqltext.Statement
	vote      string
	err       error
}

// settle returns the SQL for a job, and tells the client how it came about.
func (c *client) settle(ctx context.Context, s *scope, j job) (reply, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, s.Timeout, errTimeout)
	defer cancel()
	start, key, memo := time.Now(), decisionKey{s.view, j, s.K}, c.service.decisions
	c.last = nil
	waiting := c.startWaiting(s)
	defer waiting.stop() // after a panic too
	convened := false
	convene := func() (decision, cache.Sharing) {
		convened = true
		return c.convene(ctx, s, j, waiting.progress)
	}
	var d decision
	var err error
	if s.Cache {
		d, err = memo.Do(ctx, key, convene)
	} else {
		d, _ = convene()
	}
	waiting.stop()
	if err = errors.Join(err, d.err); err != nil {
		return reply{}, c.explainTimeout(ctx, s, err)
	}
	r := reply{d.statement.SQL, d.statement, func() { memo.Forget(key) }}
	source := fmt.Sprintf("%.1f s", time.Since(start).Seconds())
	if !convened {
		source, c.last = "cached", []lastRow{{skill: "(cache)", sql: r.sql, outcome: d.vote}}
		if err := c.recheck(ctx, s, r); err != nil {
			return reply{}, err
		}
	}
	if j.failed != "" {
		d.vote = "the query failed (" + j.complaint + ") and was repaired: " + d.vote
	}
	c.notice(s, fmt.Sprintf("%s (%s)\n%s", d.vote, source, r.sql))
	return r, nil
}

// recheck passes SQL that a model wrote earlier through today's guard.
func (c *client) recheck(ctx context.Context, s *scope, r reply) error {
	if r.written == nil {
		return nil
	}
	_, err := c.service.knowledgeOf(s.view).guard.Check(ctx, &c.db, r.written)
	return err
}

// convene runs a jury on the client's connection.
func (c *client) convene(ctx context.Context, s *scope, j job, progress func(string)) (decision, cache.Sharing) {
	config, start := &c.service.config, time.Now()
	// One runaway trial must not use up the time of all.
	c.db.Limit(s.Timeout / 2)
	defer c.db.Limit(s.Timeout)
	trials, task, err := c.newTrials(ctx, s, j)
	if err != nil {
		return decision{err: err}, cache.Private
	}
	jury := ensemble.Jury{Model: config.Model, Skills: config.Skills, K: s.K, Progress: progress}
	verdict, err := jury.Decide(ctx, trials, task)
	c.last = lastRows(verdict, trials.restore)
	config.Log.Info("jury finished", "database", s.database, "role", s.role, "repair", j.failed != "", "answered", err == nil,
		"votes", verdict.Votes, "k", verdict.K, "time", time.Since(start).Round(time.Millisecond),
		"prompt_tokens", verdict.Usage.Prompt, "cached_tokens", verdict.Usage.Cached, "completion_tokens", verdict.Usage.Completion)

	refusal, refused := errors.AsType[*ensemble.NoAnswer](err)
	switch {
	case err == nil:
		d := decision{statement: trials.ran[verdict.SQL], vote: verdict.Summary}
		if trials.mayHoldSecrets(verdict) || ctx.Err() != nil { // or the vote was cut short
			return d, cache.Private
		}
		return d, cache.Kept
	case !refused || trials.mayHoldSecrets(verdict):
		return decision{err: err}, cache.Private
	case j.failed != "" && !trials.unlucky: // an application sends the same bad query again and again
		return decision{err: refusal}, cache.Kept
	}
	return decision{err: refusal}, cache.Waiting
}
