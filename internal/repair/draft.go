package repair

import (
	"context"

	"pgjury/internal/catalog"
)

// maxRejoins bounds the FROM clauses that are rebuilt in one draft.
const maxRejoins = 4

// Finish is like Mend for a model's draft, and returns "" if the server still
// refuses it. The client sees the draft's SQL and never wrote it, so doubtful
// steps are taken too, and where no rule helps its joins may be rebuilt.
func Finish(ctx context.Context, check Check, schema *catalog.Schema, sql string, failure Failure) (string, error) {
	for range maxRejoins {
		fix, err := Mend(ctx, check, schema, sql, failure)
		if err != nil {
			return "", err
		} else if fix.Failure == nil {
			return fix.SQL, nil
		}
		s := read(schema, fix.SQL)
		if fix.Failure.Position <= 0 || fix.Failure.inGrammar() {
			break
		}
		if sql = s.apply(s.rejoin(s.place(s.tokenAt(offset(fix.SQL, fix.Failure.Position))).block)); sql == fix.SQL {
			break
		}
		next, err := check(ctx, sql)
		if err != nil {
			return "", err
		} else if next == nil {
			return sql, nil
		}
		failure = *next
	}
	return "", nil
}
