package nl

import (
	"context"
	"errors"
	"regexp"
	"slices"

	"github.com/jackc/pgerrcode"

	"pgjury/ensemble"
	"pgjury/internal/catalog"
	"pgjury/internal/guard"
	"pgjury/internal/sandbox"
	"pgjury/internal/sqltext"
	"pgjury/wire"
)

// trials is the ensemble.Database of one run. Every text that reaches a model
// about the client's data or SQL is made here.
type trials struct {
	db     *sandbox.Conn
	guard  *guard.Guard
	schema *catalog.Schema
	job    job
	dry    bool            // proposals are parsed but not run: they write, or their parameters have no values yet
	review *review         // of a complaint's statement, if that runs
	values bool            // the model may see them
	masked *sqltext.Masked // the job's SQL, if it may not

	// A model may have seen rows that another connection of this role cannot:
	// as examples in the schema, or in the outcome of a trial.
	exposedInSchema, exposedInTrial bool

	unlucky bool // a trial failed through no fault of its SQL
	ran     map[string]*sqltext.Statement
}

func (c *client) newTrials(ctx context.Context, s *scope, j job) (*trials, ensemble.Task, error) {
	schema, err := c.schemaOf(ctx, s)
	if err != nil {
		return nil, ensemble.Task{}, err
	}
	t := &trials{
		db: &c.db, guard: c.service.knowledgeOf(s.view).guard, schema: schema,
		values: c.service.config.ShareValues, ran: map[string]*sqltext.Statement{},
		job: j, dry: j.writes() || sqltext.Parameters(j.sql) != nil,
	}
	t.exposedInSchema = t.values && s.writing
	task := ensemble.Task{Question: j.question, SQL: j.sql}
	if j.sql != "" && !t.values {
		t.masked = sqltext.Mask(j.sql, schema.Has)
		task.SQL = t.masked.SQL
	}
	switch {
	case j.failure != nil && t.values:
		task.Error = j.failure.Message
	case j.failure != nil:
		task.Error = t.explainMasked(ctx, task.SQL, j.failure.Code)
	case j.sql != "":
		task.Question, task.Complaint = "", j.question
		if err := t.examine(ctx, &task); err != nil {
			return nil, task, err
		}
	}
	description, err := schema.Describe(ctx, &c.db, j.question+" "+task.SQL, t.values)
	task.Schema, task.Hints = description.Schema, description.Hints
	for _, example := range description.Examples {
		task.Examples = append(task.Examples, ensemble.Example(example))
	}
	return t, task, err
}

func (t *trials) restore(sql string) string {
	if t.masked == nil {
		return sql
	}
	return t.masked.Restore(sql)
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
func (t *trials) try(ctx context.Context, sql string) (ensemble.Result, error) {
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
	if t.job.sql == "" && sqltext.OnlyConstants(statement.SQL) {
		return ensemble.Result{}, &ensemble.Rejection{Reason: "the query makes its answer up: read it from the tables"}
	}
	t.ran[sql] = statement
	t.exposedInTrial = t.exposedInTrial || t.values && reach.Filtered

	result, err := t.run(ctx, sql, statement)
	if err == nil && t.review != nil {
		err = t.review.hold(ctx, t, sql, result)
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
	return ensemble.Result{Digest: result.hasher.Sum(), Rows: result.rows, Ordered: statement.Ordered, Preview: result.preview()}, nil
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

// explain returns what a model may know of an error in its sql.
func (t *trials) explain(ctx context.Context, sql string, failure *wire.Error, running bool) string {
	switch {
	case running && !t.values: // it may quote a row
		return nameOf(failure.Code)
	case t.masked != nil:
		return t.explainMasked(ctx, sql, failure.Code)
	}
	return t.fullText(failure)
}

// explainMasked has the server make the same error from the masked text, so
// that no spelling of a hidden value can be in it.
func (t *trials) explainMasked(ctx context.Context, maskedSQL, code string) string {
	err := t.db.Describe(ctx, &sandbox.Prepared{SQL: maskedSQL, Parameters: t.job.parameters})
	if failure, ok := errors.AsType[*wire.Error](err); ok && failure.Code == code {
		return t.fullText(failure)
	}
	return nameOf(code)
}

func nameOf(code string) string { return "SQLSTATE " + code + " " + pgerrcode.Name(code) }

func (t *trials) fullText(failure *wire.Error) string {
	if failure.Hint != "" && t.mentionsOnlyVisible(failure.Hint) {
		return failure.Message + "\nHint: " + failure.Hint
	}
	return failure.Message
}

var quotedName = regexp.MustCompile(`"(?:[^"]*\.)?([^".]*)"`)

// mentionsOnlyVisible keeps out the server's suggestion of a column that the role may not select.
func (t *trials) mentionsOnlyVisible(hint string) bool {
	return !slices.ContainsFunc(quotedName.FindAllStringSubmatch(hint, -1), func(match []string) bool {
		return !t.schema.Has(match[1])
	})
}
