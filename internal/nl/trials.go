package nl

import (
	"context"
	"errors"
	"slices"

	"pgjury/ensemble"
	"pgjury/internal/catalog"
	"pgjury/internal/guard"
	"pgjury/internal/sandbox"
	"pgjury/internal/sqltext"
	"pgjury/wire"
)

// trials is the ensemble.Database of one run. Every text that reaches a model
// about the client's data or SQL is made by it.
type trials struct {
	db       *sandbox.Conn
	guard    *guard.Guard
	schema   *catalog.Schema
	job      job
	dry      bool            // proposals are parsed but not run: they write, or their parameters have no values yet
	baseline *baseline       // of a complaint's statement, if that runs
	values   bool            // the model may see them
	masked   *sqltext.Masked // the SQL that it is shown, if it may not

	described catalog.Description
	told      string  // all in which a model may have read a number
	maxCost   float64 // of a plan that could finish in time

	// A model may have seen rows that another connection of this role cannot:
	// as examples in the schema, or in the outcome of a trial.
	exposedInSchema, exposedInTrial bool

	unlucky bool // a trial failed through no fault of its SQL
	ran     map[string]*sqltext.Statement
	byWork  map[string]ensemble.Result
}

func (c *client) newTrials(ctx context.Context, s *scope, j job) (_ *trials, task ensemble.Task, err error) {
	config := &c.service.config
	t := &trials{
		db: &c.db, guard: c.service.factsOf(s.view).guard, values: config.ShareValues,
		job: j, dry: j.writes() || sqltext.Parameters(j.sql) != nil, maxCost: costPerSecond * s.Timeout.Seconds() / 2,
		ran: map[string]*sqltext.Statement{}, byWork: map[string]ensemble.Result{},
	}
	if t.exposedInSchema = s.writing && (t.values || j.question != ""); t.exposedInSchema { // its samples may be uncommitted
		t.schema, err = catalog.Load(ctx, &c.db, config.Catalog)
	} else {
		t.schema, err = c.schemaOf(ctx, s)
	}
	if err != nil {
		return nil, task, err
	} else if t.schema.Conceals(j.sql) {
		return nil, task, errConcealed
	}
	notes, solved := c.recollect(s, t.schema, j)
	task, err = t.brief(ctx, notes, solved)
	return t, task, err
}

// restored returns a copy of the verdict that the client may see, and a model may not.
func (t *trials) restored(verdict *ensemble.Verdict) *ensemble.Verdict {
	v := *verdict
	v.SQL, v.Agents = t.restore(v.SQL), slices.Clone(v.Agents)
	for i := range v.Agents {
		v.Agents[i].SQL = t.restore(v.Agents[i].SQL)
	}
	return &v
}

// vet parses sql and passes it through the guard.
func (t *trials) vet(ctx context.Context, sql string) (*sqltext.Statement, guard.Reach, error) {
	statement, err := sqltext.Parse(sql)
	if err != nil {
		return nil, guard.Reach{}, &ensemble.Rejection{Reason: err.Error()}
	}
	if t.job.sql != "" && !slices.Equal(sqltext.Parameters(sql), sqltext.Parameters(t.job.sql)) {
		return nil, guard.Reach{}, &ensemble.Rejection{Reason: "it must have the same $n parameters as the statement to fix"}
	}
	if err := t.schema.Admit(statement); err != nil && !statement.Write {
		return nil, guard.Reach{}, &ensemble.Rejection{Reason: err.Error()}
	}
	if t.job.writes() {
		if !statement.Write && !statement.Locks {
			return nil, guard.Reach{}, &ensemble.Rejection{Reason: "it must be the same kind of statement as the one to fix"}
		}
		return statement, guard.Reach{}, nil // it is only ever shown
	}
	reach, err := t.guard.Check(ctx, t.db, statement)
	if refusal, ok := errors.AsType[*guard.Refusal](err); ok {
		err = &ensemble.Rejection{Reason: refusal.Reason, Write: statement.Write}
	}
	return statement, reach, err
}

// try runs sql as it is written.
func (t *trials) try(ctx context.Context, sql string, trial bool) (ensemble.Result, error) {
	statement, reach, err := t.vet(ctx, sql)
	if restored := t.restore(sql); err == nil && restored != sql {
		statement, reach, err = t.vet(ctx, restored)
		if rejection, ok := errors.AsType[*ensemble.Rejection](err); ok {
			rejection.Reason = "the query is refused once its placeholders are filled in" // the reason may quote a value
		}
	}
	if err != nil {
		return ensemble.Result{}, err
	}
	if flaw := t.flaw(sql, trial); flaw != "" {
		return ensemble.Result{}, &ensemble.Rejection{Reason: flaw}
	}
	t.ran[sql] = statement
	t.exposedInTrial = t.exposedInTrial || t.values && reach.Filtered

	result, err := t.weigh(ctx, sql, statement, trial)
	if trial {
		t.told += " " + result.Preview
	}
	if err == nil && t.baseline != nil && !result.Partial {
		err = t.baseline.hold(ctx, t, sql, result)
	}
	return result, err
}

func (t *trials) run(ctx context.Context, sql string, statement *sqltext.Statement) (_ ensemble.Result, err error) {
	result := &result{values: t.values, unlabelled: t.masked != nil}
	if t.dry {
		err = t.db.Describe(ctx, &sandbox.Prepared{SQL: statement.SQL, Parameters: t.job.parameters})
	} else {
		err = t.db.Stream(ctx, statement.SQL, nil, result.start, result.add)
	}
	if failure, ok := errors.AsType[*wire.Error](err); ok && ctx.Err() == nil {
		t.unlucky = t.unlucky || unlucky(failure)
		return ensemble.Result{}, &ensemble.Rejection{Reason: t.explain(ctx, sql, failure, result.columns != nil)}
	} else if err != nil {
		return ensemble.Result{}, errors.Join(context.Cause(ctx), err)
	}
	if t.dry { // with no rows to go by, agents agree if their texts do
		result.hasher.Add([][]byte{[]byte(sqltext.Canonical(statement.SQL))})
		return ensemble.Result{Digest: result.hasher.Sum(), Rows: 1, Preview: "(valid, but not run)"}, nil
	}
	return ensemble.Result{Digest: result.hasher.Sum(), Rows: result.rows, Preview: result.preview()}, nil
}

// unlucky picks the classes of locks, deadlocks, resources and timeouts.
func unlucky(failure *wire.Error) bool {
	return slices.Contains([]string{"40", "53", "55", "57"}, failure.Code[:min(2, len(failure.Code))])
}

// agreeing returns the winning SQL, and then the others with its result that hold no more secrets than it does.
func (t *trials) agreeing(verdict *ensemble.Verdict) []*sqltext.Statement {
	all := []*sqltext.Statement{t.ran[verdict.SQL]}
	for _, a := range verdict.Agents {
		if a.Outcome == ensemble.Answered && a.Group == verdict.Group && (a.Turns == 1 || !t.exposedInTrial) {
			all = append(all, t.ran[a.SQL])
		}
	}
	return all
}

// mayHoldSecrets reports whether the verdict's SQL, be it in a literal or only
// in an alias, could tell another connection of rows that it cannot see.
func (t *trials) mayHoldSecrets(verdict *ensemble.Verdict) bool {
	writtenBlind := slices.ContainsFunc(verdict.Agents, func(a ensemble.Agent) bool {
		return a.Outcome == ensemble.Answered && a.SQL == verdict.SQL && a.Turns == 1
	})
	return t.exposedInSchema || t.exposedInTrial && !writtenBlind
}
