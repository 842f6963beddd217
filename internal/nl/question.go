package nl

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"

	"pgjury/cache"
	"pgjury/ensemble"
	"pgjury/internal/marker"
	"pgjury/internal/repair"
	"pgjury/internal/sandbox"
	"pgjury/internal/sqltext"
	"pgjury/wire"
)

// maxText is the longest question, or statement to repair, in bytes.
const maxText = 8 << 10

// reply is the SQL whose rows answer one of our statements.
type reply struct {
	sql     string
	written *sqltext.Statement // set unless it is a fixed text of ours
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

// resolve turns a question, a complaint or a SHOW into SQL. parse is nil in a simple Query.
func (c *client) resolve(ctx context.Context, s marker.Statement, parse *pgproto3.Parse) (reply, error) {
	if s.Kind == marker.Show {
		return c.show(s.Name)
	}
	j, err := c.jobFor(s, parse)
	if err != nil {
		return reply{}, err
	}
	scope, err := c.readScope(ctx)
	if err != nil {
		return reply{}, err
	}
	r, err := c.settle(ctx, scope, j)
	if refusal, ok := errors.AsType[*ensemble.NoAnswer](err); ok && refusal.Kind == ensemble.AsksForWrite && s.Kind == marker.AskSQL {
		r.sql, err = refusal.Candidates[0].SQL, nil
	}
	if err != nil {
		return reply{}, err
	}
	c.previous = append(c.previous[:0], c.encode(r.sql)...)
	unbound := sqltext.Parameters(j.sql) != nil
	binds := unbound && parse != nil && s.SQL != ""
	if s.Kind != marker.AskSQL && !j.writes() && (!unbound || binds && !j.slow) {
		return r, nil
	}
	if binds { // the client will send its values all the same
		described := sandbox.Prepared{SQL: r.sql, Parameters: parse.ParameterOIDs}
		err = c.db.Describe(ctx, &described)
		parse.ParameterOIDs = described.Parameters
	}
	return reply{sql: selectText("sql", r.sql)}, err
}

func (c *client) jobFor(s marker.Statement, parse *pgproto3.Parse) (job, error) {
	question := c.decode(s.Text)
	switch {
	case c.service.config.Model == nil:
		return job{}, wire.Errorf("55000", "questions are turned off: the proxy runs with --model none")
	case question == "":
		return job{}, wire.Errorf("42601", "the question is empty").WithHint("Write it after the marker, as in: nl: how many orders are there?")
	case len(s.Text) > maxText:
		return job{}, wire.Errorf("54000", "the question is longer than %d kB", maxText>>10)
	case !s.Complains():
		return job{question: question}, nil
	case parse == nil:
		return c.complaintJob(s, question, nil)
	}
	return c.complaintJob(s, question, parse.ParameterOIDs)
}

func (c *client) show(name string) (reply, error) {
	scope, err := c.readSettings()
	switch {
	case err != nil:
		return reply{}, err
	case name == "last":
		return reply{sql: selectLast(c.last)}, nil
	case name == "repairs":
		return reply{sql: c.service.repairs.selectRow()}, nil
	}
	return reply{sql: selectText("nl."+name, settings[name].show(scope.Settings))}, nil
}

// job is what a jury is called for: a question, a failure of sql, or else a complaint about it.
type job struct {
	question   string // or the complaint, or guidance for a repair
	sql        string
	parameters []uint32 // the types that the client declared
	failure    *repair.Failure
	procedure  ensemble.Procedure
	slow       bool // the complaint is about speed alone
}

func (j job) writes() bool { return j.sql != "" && !sqltext.LooksLikeRead(j.sql) }

type decisionKey struct {
	view
	question, sql, parameters string
	k                         int
}

// decision is all that requests share of a jury's run.
type decision struct {
	agreeing []*sqltext.Statement // the winner first
	vote     string
	err      error
	unlucky  bool // the server, and not the model, may be why there is none
}

// settle returns the SQL for a question or complaint, and tells the client how it came about.
func (c *client) settle(ctx context.Context, s *scope, j job) (reply, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, s.Timeout, errTimeout)
	defer cancel()
	start, memo := time.Now(), c.service.decisions
	key := decisionKey{s.view, j.question, j.sql, fmt.Sprint(j.parameters), s.K}
	c.last = nil
	d, fresh, err := remember(ctx, c, s, memo, key, func(w *waiting) (decision, cache.Sharing, error) {
		d, sharing := c.convene(ctx, s, j, w.progress)
		return d, sharing, nil
	})
	if err = errors.Join(err, d.err); err != nil {
		return reply{}, c.explainTimeout(ctx, s, err)
	}
	r := reply{d.agreeing[0].SQL, d.agreeing[0], func() { memo.Forget(key) }}
	source := fmt.Sprintf("%.1f s", time.Since(start).Seconds())
	if !fresh {
		source, c.last = "cached", []lastRow{{skill: "(cache)", sql: r.sql, outcome: d.vote}}
	}
	if !fresh && !j.writes() {
		if err := c.recheck(ctx, s, r); err != nil {
			return reply{}, err
		}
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
	jury := ensemble.Jury{Model: config.Model, Skills: config.Skills, K: s.K, Procedure: j.procedure, Serial: config.Serial, Progress: progress}
	if c.experiment != nil {
		c.experiment.Adjust(&jury)
	}
	verdict, err := jury.Decide(ctx, trials, task)
	if trials.review != nil && ctx.Err() == nil {
		if sql, summary := trials.review.cheapest(verdict.Agents); sql != "" {
			verdict.SQL, verdict.Summary, err = sql, summary, nil
		}
	}
	shown := trials.restored(verdict)
	if c.last = lastRows(shown); c.experiment != nil {
		c.experiment.Observe(shown)
	}
	config.Log.Info("jury finished", "database", s.database, "role", s.role, "repair", j.failure != nil, "answered", err == nil,
		"votes", verdict.Votes, "k", verdict.K, "time", time.Since(start).Round(time.Millisecond),
		"prompt_tokens", verdict.Usage.Prompt, "cached_tokens", verdict.Usage.Cached, "completion_tokens", verdict.Usage.Completion)

	refusal, refused := errors.AsType[*ensemble.NoAnswer](err)
	switch {
	case err == nil:
		d := decision{agreeing: trials.agreeing(verdict), vote: verdict.Summary}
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
