package nl

import (
	"pgjury/internal/repair"
	"pgjury/internal/sqltext"
	"pgjury/internal/words"
)

// flaw says why sql cannot be the answer to a question, though it may run. It
// reads only what the model wrote and was told, so it gives no hidden value away.
func (t *trials) flaw(sql string, trial bool) string {
	if t.job.sql != "" { // the client's own statement may be odd on purpose
		return ""
	}
	if sqltext.OnlyConstants(sql) {
		return "the query makes its answer up: read it from the tables"
	}
	if key := t.guessedKey(sql); key != "" && !trial {
		return "the number for " + key + " is a guess: find the row by its name"
	}
	return repair.Vacuous(t.schema, sql)
}

// guessedKey returns a key that sql compares with a number which the model was
// never told, though the question names a row of that key's table.
func (t *trials) guessedKey(sql string) string {
	ts := sqltext.Lex(sql)
	for i, token := range ts {
		if column := ts.ComparedWith(i); token.Kind == sqltext.Number && t.described.Matches.Identifies(column) && !words.Mentions(t.told, token.Text) {
			return column
		}
	}
	return ""
}
