// Package repair mends a failing read by rules, and decides whether a model's
// repair keeps the meaning of the statement.
package repair

import (
	"context"
	"errors"

	"pgjury/internal/catalog"
)

// Failure is the server's error.
type Failure struct {
	Code, Message, Routine string
	Position               int
}

// Check has the server parse and analyse sql without running it.
type Check func(ctx context.Context, sql string) (*Failure, error)

// Fix is what the rules made of a statement.
type Fix struct {
	SQL     string
	Failure *Failure
	Doubt   string
	Rules   []string
}

// Mend applies the rules to sql.
func Mend(_ context.Context, _ Check, _ *catalog.Schema, sql string, failure Failure) (Fix, error) {
	return Fix{SQL: sql, Failure: &failure}, nil
}

// KeepLabels gives proposed the column labels of failed.
func KeepLabels(_, proposed string) string { return proposed }

// Gate returns nil if proposed surely keeps the meaning of failed.
func Gate(_ *catalog.Schema, _, _ string) error { return errors.New("it may change the meaning") }

// Hopeless reports that Gate can accept no repair of this failure.
func Hopeless(_ *catalog.Schema, _ string, _ Failure) bool { return false }
