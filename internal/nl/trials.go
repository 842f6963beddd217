package nl

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"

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
	values bool            // the model may see them
	masked *sqltext.Masked // the failing query, if it may not

	exposed bool // a model may have seen rows that another connection of this role cannot
	ran     map[string]candidate
}

type candidate struct {
	statement    *sqltext.Statement
	confidential bool // it may hold a value that other connections must not learn
}

func (c *client) newTrials(ctx context.Context, s *scope, j job) (*trials, ensemble.Task, error) {
	schema, err := c.schemaOf(ctx, s)
	if err != nil {
		return nil, ensemble.Task{}, err
	}
	t := &trials{
		db: &c.db, guard: c.service.knowledgeOf(s.view).guard, schema: schema, job: j,
		values: c.service.config.ShareValues, ran: map[string]candidate{},
	}
	t.exposed = t.values && s.writing
	task := ensemble.Task{Question: j.question, FailedSQL: j.failed}
	if j.failed != "" {
		if !t.values {
			t.masked = sqltext.Mask(j.failed, schema.Has)
			task.FailedSQL = t.masked.SQL
		}
		task.Error = t.explain(wire.Errorf(j.code, "%s", j.complaint), false)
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

func (t *trials) scrub(text string) string {
	if t.masked == nil {
		return text
	}
	return t.masked.Scrub(text)
}

func (t *trials) Try(ctx context.Context, sql string) (ensemble.Result, error) {
	statement, err := sqltext.Parse(t.restore(sql))
	if err != nil {
		return ensemble.Result{}, &ensemble.Rejection{Reason: t.scrub(err.Error())}
	}
	reach, err := t.guard.Check(ctx, t.db, statement)
	if refusal, ok := errors.AsType[*guard.Refusal](err); ok {
		return ensemble.Result{}, &ensemble.Rejection{Reason: t.scrub(refusal.Reason), Write: statement.Write}
	} else if err != nil {
		return ensemble.Result{}, err
	}
	t.ran[sql] = candidate{statement, t.exposed && t.holdsNewValue(statement.SQL)}
	t.exposed = t.exposed || t.values && reach.Filtered

	result := &result{values: t.values}
	err = t.db.Stream(ctx, statement.SQL, nil, result.start, result.add)
	if failure, ok := errors.AsType[*wire.Error](err); ok && ctx.Err() == nil {
		return ensemble.Result{}, &ensemble.Rejection{Reason: t.explain(failure, result.columns != nil)}
	} else if err != nil {
		return ensemble.Result{}, errors.Join(context.Cause(ctx), err)
	}
	return ensemble.Result{
		Digest: result.hasher.Sum(), Rows: result.rows, Ordered: statement.Ordered, Preview: t.scrub(result.preview()),
	}, nil
}

// holdsNewValue reports whether sql has a literal that the asker did not supply.
func (t *trials) holdsNewValue(sql string) bool {
	supplied := strings.ToLower(t.job.question + "\x00" + t.job.failed + "\x00 0 1 100")
	return slices.ContainsFunc(sqltext.Literals(sql), func(literal string) bool {
		return !t.schema.Has(literal) && !strings.Contains(supplied, strings.ToLower(strings.Trim(literal, "%")))
	})
}

// explain returns what a model may know of an error. One that arose while
// running may quote a row. One about a literal may quote it in part, which
// scrubbing would miss.
func (t *trials) explain(failure *wire.Error, running bool) string {
	if !t.values && (running || t.masked != nil && !strings.HasPrefix(failure.Code, "42")) {
		return "SQLSTATE " + failure.Code + " " + pgerrcode.Name(failure.Code)
	}
	text := failure.Message
	if failure.Hint != "" && t.mentionsOnlyVisible(failure.Hint) {
		text += "\nHint: " + failure.Hint
	}
	return t.scrub(text)
}

var quotedName = regexp.MustCompile(`"(?:[^"]*\.)?([^".]*)"`)

// mentionsOnlyVisible keeps out the server's suggestion of a column that the role may not select.
func (t *trials) mentionsOnlyVisible(hint string) bool {
	return !slices.ContainsFunc(quotedName.FindAllStringSubmatch(hint, -1), func(match []string) bool {
		return !t.schema.Has(match[1])
	})
}
