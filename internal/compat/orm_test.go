//go:build compat

package compat

import (
	"maps"
	"slices"
	"testing"
)

// TestSQLAlchemy checks that an ORM gets the repairs it can use, and the errors it relies on.
func TestSQLAlchemy(t *testing.T) {
	t.Parallel()
	want := transcript{
		// A mapped column with a slip, in a session with a flushed row. Then the count of such rows after the commit.
		"slip": append(slices.Repeat([]string{person, "8|Ann|0.25|2025-01-02T03:04:05|false|null"}, runs), "1"),
		// A mapped column with no namesake, and then the count of rows that were flushed before it.
		"missing": {"42703", "0"},
		// Whether there is a table people, and a table poeple, although a read of the latter is repaired.
		"has_table": {"True", "False", "Zoë", "False"},
	}
	run := external(python, "-B", "clients/with_sqlalchemy.py")
	for name, start := range setups {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := start(t)
			j := job{url: loginURL(s.address, s.pg.newDatabase(t, schema)), steps: slices.Sorted(maps.Keys(want)), unnamed: s.pooler != ""}
			if got := run(t, j); !maps.EqualFunc(got, want, slices.Equal) {
				t.Errorf("got %q, want %q", got, want)
			}
		})
	}
}
