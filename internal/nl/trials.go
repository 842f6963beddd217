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
	asked  bool            // it is a question, not a repair
	values bool            // the model may see them
	masked *sqltext.Masked // the failing query, if it may not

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
		asked: j.failed == "",
	}
	t.exposedInSchema = t.values && s.writing
	task := ensemble.Task{Question: j.question, FailedSQL: j.failed, Error: j.complaint}
	if j.failed != "" && !t.values {
		t.masked = sqltext.Mask(j.failed, schema.Has)
		task.FailedSQL, task.Error = t.masked.SQL, t.explainMasked(ctx, t.masked.SQL, j.code)
	}
	description, err := schema.Describe(ctx, &c.db, task.Question+" "+task.FailedSQL, t.values)
	task.Schema, task.Hints = description.Schema, description.Hints
	return t, task, err
}

func (t *trials) restore(sql string) string {
	if t.masked == nil {
		return sql
	}
	return t.masked.Restore(sql)
}

// vet parses sql and passes it through the guard.
func (t *trials) vet(ctx context.Context, sql string) (*sqltext.Statement, guard.Reach, error) {
	statement, err := sqltext.Parse(sql)
	if err != nil {
		return nil, guard.Reach{}, &ensemble.Rejection{Reason: err.Error()}
	}
	reach, err := t.guard.Check(ctx, t.db, statement)
	if refusal, ok := errors.AsType[*guard.Refusal](err); ok {
		err = &ensemble.Rejection{Reason: refusal.Reason, Write: statement.Write}
	}
	return statement, reach, err
}

func (t *trials) Try(ctx context.Context, sql string) (ensemble.Result, error) {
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
	if t.asked && sqltext.OnlyConstants(statement.SQL) {
		return ensemble.Result{}, &ensemble.Rejection{Reason: "the query makes its answer up: read it from the tables"}
	}
	t.ran[sql] = statement
	t.exposedInTrial = t.exposedInTrial || t.values && reach.Filtered

	result := &result{values: t.values, unlabelled: t.masked != nil}
	err = t.db.Stream(ctx, statement.SQL, nil, result.start, result.add)
	if failure, ok := errors.AsType[*wire.Error](err); ok && ctx.Err() == nil {
		// The classes of locks, deadlocks, resources and timeouts.
		t.unlucky = t.unlucky || slices.Contains([]string{"40", "53", "55", "57"}, failure.Code[:min(2, len(failure.Code))])
		return ensemble.Result{}, &ensemble.Rejection{Reason: t.explain(ctx, sql, failure, result.columns != nil)}
	} else if err != nil {
		return ensemble.Result{}, errors.Join(context.Cause(ctx), err)
	}
	return ensemble.Result{Digest: result.hasher.Sum(), Rows: result.rows, Ordered: statement.Ordered, Preview: result.preview()}, nil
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
	err := t.db.Describe(ctx, &sandbox.Prepared{SQL: maskedSQL})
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
