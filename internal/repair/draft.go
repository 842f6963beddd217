package repair

import (
	"context"

	"pgjury/internal/catalog"
)

// maxRejoins bounds the FROM clauses that are rebuilt in one draft.
const maxRejoins = 4

// Finish is like Mend for a model's draft, and returns "" if the server still
// refuses it. Unlike a client's statement a draft is only one vote, so doubtful
// steps are taken too, and its joins may be rebuilt.
func Finish(ctx context.Context, check Check, schema *catalog.Schema, sql string, first Failure) (_ string, err error) {
	failure := &first
	for n := 0; n < maxRejoins && failure != nil && err == nil; n++ {
		before := sql
		if s := read(schema, sql); failure.Position > 0 && !failure.inGrammar() {
			sql = s.apply(s.rejoin(s.place(s.tokenAt(offset(sql, failure.Position))).block))
		}
		if sql != before {
			failure, err = check(ctx, sql)
		}
		if failure != nil && err == nil {
			var fix Fix
			fix, err = Mend(ctx, check, schema, sql, *failure)
			sql, failure = fix.SQL, fix.Failure
		}
		if sql == before {
			break
		}
	}
	if failure != nil || err != nil {
		return "", err
	}
	return sql, nil
}
