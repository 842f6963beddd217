package nl

import (
	"context"
	"errors"
	"regexp"
	"slices"

	"github.com/jackc/pgerrcode"

	"pgjury/internal/sandbox"
	"pgjury/wire"
)

// explain returns what a model may know of an error in its sql.
func (t *trials) explain(ctx context.Context, sql string, failure *wire.Error, running bool) string {
	switch {
	case running && !t.values: // it may quote a row
		return nameOf(failure.Code)
	case !t.values && t.restore(sql) != sql:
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
		return !t.schema.Shows(match[1])
	})
}
