package nl

import (
	"context"
	"slices"
	"strings"

	"pgjury/ensemble"
	"pgjury/internal/catalog"
	"pgjury/internal/knowledge"
	"pgjury/internal/sqltext"
)

// brief returns all that the agents are told of the job before they start.
func (t *trials) brief(ctx context.Context, notes []*knowledge.Entry, solved []exchange) (ensemble.Task, error) {
	j := t.job
	task := ensemble.Task{Question: j.question, SQL: j.sql}
	if j.sql != "" {
		task.SQL, solved = t.mask(j.sql)[0], nil
	}
	switch {
	case j.failure != nil && t.values:
		task.Error = j.failure.Message
	case j.failure != nil:
		task.Error = t.explainMasked(ctx, task.SQL, j.failure.Code)
	case j.sql != "":
		task.Question, task.Complaint = "", j.question
		if err := t.examine(ctx, &task); err != nil {
			return task, err
		}
	}
	var texts, queries []string
	for _, note := range notes {
		texts = append(texts, note.Text)
	}
	for _, e := range solved {
		queries = append(queries, e.statement.SQL)
	}
	task.Notes, queries = strings.Join(texts, "\n"), t.mask(queries...)

	about := strings.Join(append([]string{task.Notes}, queries...), " ")
	d, err := t.schema.Describe(ctx, t.db, catalog.Request{Question: j.question, SQL: task.SQL, Context: about, Values: t.values})
	task.Schema, task.Hints, t.described = d.Schema, d.Hints, d
	t.told = j.question + " " + about
	for _, example := range d.Examples {
		task.Examples = append(task.Examples, ensemble.Example(example))
	}
	for i, sql := range queries {
		task.Examples = append(task.Examples, ensemble.Example{Question: solved[i].question, SQL: sql})
	}
	return task, err
}

// recollect returns the team's notes on the job, and then their checked questions and the client's last that bear on it.
func (c *client) recollect(s *scope, schema *catalog.Schema, j job) (notes []*knowledge.Entry, solved []exchange) {
	answers := j.knowledge.Exact(s.database, j.question) // eval must not show these, under any wording
	notes, checked := j.knowledge.Relevant(s.database, j.question, schema.HasWord, func(e *knowledge.Entry) bool {
		return schema.Knows(e.Statement) && !slices.ContainsFunc(answers, func(a *knowledge.Entry) bool { return a.Statement.SQL == e.Statement.SQL })
	})
	for _, e := range checked {
		solved = append(solved, exchange{e.Text, e.Statement})
	}
	if j.earlier.statement != nil && schema.Knows(j.earlier.statement) {
		solved = append(solved, j.earlier)
	}
	return notes, solved
}

// mask hides the literals of the statements, unless the model may see values.
func (t *trials) mask(statements ...string) []string {
	if t.values || len(statements) == 0 {
		return statements
	}
	t.masked, statements = sqltext.MaskAll(t.schema.Shows, statements...)
	return statements
}

// restore turns a model's SQL into what is run: it fills in the placeholders,
// and spells the values that a question names as they are stored.
func (t *trials) restore(sql string) string {
	if t.masked != nil {
		sql = t.masked.Restore(sql)
	}
	if t.job.sql == "" {
		sql = t.described.Matches.Respell(sql)
	}
	return sql
}
