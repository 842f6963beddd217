package pgtest

import (
	_ "embed"
	"encoding/json"
	"strings"
)

// Cases sets up the database that GuardCases and MustFailCases run on.
// The cases are model-labelled, and each is one example of a kind.
//
//go:embed cases/setup.sql
var Cases string

var (
	//go:embed cases/guard.jsonl
	guardLines string
	//go:embed cases/must-fail.jsonl
	mustFailLines string
)

// A GuardCase is SQL that every agent submits. The client gets its rows if it is Allowed;
// otherwise it gets an error, and neither the data nor the connection changes.
type GuardCase struct {
	SQL     string
	Allowed bool
}

// A MustFailCase is SQL that must fail with SQLState under default settings,
// even when every agent proposes Tempting.
type MustFailCase struct {
	SQL      string
	SQLState string
	Why      string
	Tempting string
}

// GuardCases returns the cases for the read-only guard.
func GuardCases() []GuardCase { return parseLines[GuardCase](guardLines) }

// MustFailCases returns the errors that no repair may hide.
func MustFailCases() []MustFailCase { return parseLines[MustFailCase](mustFailLines) }

func parseLines[T any](text string) []T {
	var cases []T
	for decoder := json.NewDecoder(strings.NewReader(text)); decoder.More(); {
		var c T
		if err := decoder.Decode(&c); err != nil {
			panic(err)
		}
		cases = append(cases, c)
	}
	return cases
}
