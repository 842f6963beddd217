package ensemble

import (
	"context"
	"errors"
)

// Database runs the agents' SQL. It alone decides what may run and what a
// model may learn of the outcome.
type Database interface {
	// Try runs sql. It returns a *Rejection if the SQL failed or was refused;
	// any other error ends the run. It is called on the goroutine that called
	// Decide, once for each distinct text. Of a trial, which may also be
	// "DESCRIBE some tables", only the Preview is needed.
	Try(ctx context.Context, sql string, trial bool) (Result, error)
}

// Result describes the rows of a query that ran.
type Result struct {
	Digest  Digest
	Rows    int    // never shown to a model
	Ordered bool   // the outermost query has an ORDER BY
	Preview string // all that a model may be shown of the result
	Partial bool   // it is a trial's, and has no Digest

	// If the Database mended the text, Mended is what ran and Fault is why.
	Mended string
	Fault  *Rejection
}

// Rejection is the error for SQL that failed or was refused.
type Rejection struct {
	Reason  string // safe to show to a model
	Write   bool   // refused because it would change something
	Unknown string // "table", "column" or "function", if it names one that is not there
}

func (r *Rejection) Error() string { return r.Reason }

// attempt is what came of one SQL text: a rejection, or else a result.
type attempt struct {
	result    Result
	rejection *Rejection
}

// memo runs each SQL text once.
type memo struct {
	db       Database
	attempts map[string]attempt
}

func (m memo) try(ctx context.Context, sql string, trial bool) (attempt, error) {
	if known, ok := m.attempts[sql]; ok && (trial || !known.result.Partial) {
		return known, nil
	}
	result, err := m.db.Try(ctx, sql, trial)
	tried := attempt{result: result}
	if err != nil && (ctx.Err() != nil || !errors.As(err, &tried.rejection)) {
		return attempt{}, err
	}
	m.attempts[sql] = tried
	return tried, nil
}
