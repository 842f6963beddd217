// Package eval measures the jury on cases with known answers, through the code that serves clients.
//
//	cases.go    what a case is, and drawing some
//	formats.go  reading case files
//	methods.go  the jury and its baselines
//	bench.go    a proxy of our own, and one attempt through it
//	scratch.go  a copy of the database for a case's set-up SQL
//	grade.go    whether rows are the gold's
//	run.go      all methods on all cases
//	course.go   the cases as training needs them
//	stats.go    means and their confidence intervals
//	report.go   from attempts to figures
//	tables.go   the figures as text
//	html.go     and as a page
package eval

import (
	"cmp"
	"encoding/json"
	"errors"
	"math/rand/v2"
	"slices"
	"strings"

	"pgjury/internal/sqltext"
)

// Kind is the task that a case sets.
type Kind string

// The kinds of case, in the order of a report.
const (
	Question     Kind = "questions"
	Unanswerable Kind = "unanswerable questions"
	Failure      Kind = "failing queries"
	Complaint    Kind = "complaints"
)

// A Case is one task and its acceptable answers.
type Case struct {
	ID       string   `json:"id"`
	Kind     Kind     `json:"kind"`
	Database string   `json:"db"`
	Text     string   `json:"text,omitempty"` // the question or complaint, or guidance for a repair
	SQL      string   `json:"sql,omitempty"`  // that fails, or is complained of
	Gold     []string `json:"gold,omitempty"` // matching the rows of any one is right
	Group    string   `json:"group,omitempty"`

	Split    string   `json:"-"`
	Ordered  bool     `json:"-"` // the order of rows counts
	AsSet    bool     `json:"-"` // BIRD's rule: repeated rows do not count, and the order of columns does
	SetUp    []string `json:"-"`
	Position string   `json:"-"` // FILE:LINE

	critic map[string]json.RawMessage // the record, if it is BIRD-Critic's
}

// graded is false where the answer is kept from the public, as in BIRD-Critic.
func (c *Case) graded() bool { return len(c.Gold) > 0 || c.Kind == Unanswerable }

func (c *Case) check() error {
	switch {
	case c.Kind != Failure && c.Text == "":
		return errors.New("the case has no question, complaint or failing query")
	case c.Kind == Complaint && strings.TrimSpace(c.SQL) == "":
		return errors.New("the complaint has no SQL")
	case c.Kind != Unanswerable && len(c.Gold) == 0 && c.critic == nil:
		return errors.New("the case has no gold query")
	case slices.ContainsFunc(c.Gold, func(sql string) bool { return !sqltext.LooksLikeRead(sql) }):
		return errors.New("a gold query must be one read")
	case c.Kind == Failure && !sqltext.LooksLikeRead(c.SQL):
		return errors.New("a failing query must be one read")
	case strings.Contains(c.Text+c.SQL, "\x00"):
		return errors.New("the case holds a NUL character")
	}
	return nil
}

// statement is what a client would send. A line comment can hold any text that is on one line.
func (c *Case) statement() string {
	text := strings.Join(strings.Fields(c.Text), " ")
	switch {
	case c.Kind == Complaint:
		return "-- nl-fix: " + text + "\n\n" + c.SQL
	case text == "":
		return c.SQL
	}
	return strings.TrimSpace("-- nl: " + text + "\n\n" + c.SQL)
}

// Draw picks up to n cases of each kind at random, or all if n is 0. It orders
// them by database, which keeps a schema in the model's prefix cache.
func Draw(cases []Case, n int, seed uint64) (drawn []Case) {
	for _, kind := range kinds {
		some := where(cases, func(c Case) bool { return c.Kind == kind })
		if n > 0 {
			rand.New(rand.NewPCG(seed, 0)).Shuffle(len(some), func(i, j int) { some[i], some[j] = some[j], some[i] })
			some = some[:min(n, len(some))]
		}
		drawn = append(drawn, some...)
	}
	slices.SortStableFunc(drawn, func(a, b Case) int { return cmp.Compare(a.Database, b.Database) })
	return drawn
}

var kinds = []Kind{Question, Unanswerable, Failure, Complaint}
