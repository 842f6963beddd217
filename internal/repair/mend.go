// Package repair mends a failing read by rules, and decides whether a model's
// repair keeps the meaning of the statement. A wrong repair is worse than none,
// so whatever is not sure is marked with a doubt or left alone.
//
// A failing statement need not parse, so everything here works on tokens:
// statement.go, scope.go and resolve.go read them, rules.go lists the rules,
// and gate.go lists the edits that a model may make.
package repair

import (
	"cmp"
	"context"
	"math"
	"slices"

	"pgjury/internal/catalog"
	"pgjury/internal/dialect"
	"pgjury/internal/sqltext"
)

// maxSteps bounds the faults mended in one statement.
const maxSteps = 32

// Failure is the server's error. Message may be in any language, so no rule reads it.
type Failure struct {
	Code, Message, Routine string
	Position               int // in characters from 1, or 0
}

// inGrammar reports whether the server's parser gave up at Position.
func (f *Failure) inGrammar() bool { return f.Routine == "scanner_yyerror" }

// Check has the server parse and analyse sql without running it. It returns
// nil, nil if the server accepts it.
type Check func(ctx context.Context, sql string) (*Failure, error)

// A Fix is what the rules made of a statement.
type Fix struct {
	SQL     string   // as far as the rules got, with the original's column labels
	Failure *Failure // nil if the server accepts SQL, or else its remaining error
	Doubt   string   // if not empty, why SQL may not mean what was meant; it quotes nothing
	Rules   []string // the names of the rules used
}

func (fix *Fix) record(rule, doubt string) {
	fix.Doubt = cmp.Or(fix.Doubt, doubt)
	if !slices.Contains(fix.Rules, rule) {
		fix.Rules = append(fix.Rules, rule)
	}
}

// Mend applies the rules to sql, which the server has refused with failure.
// It returns an error only if check does.
func Mend(ctx context.Context, check Check, schema *catalog.Schema, sql string, failure Failure) (Fix, error) {
	m := mender{SQL: sql, Failure: &failure, check: check, original: read(schema, sqltext.PlainSpaces(sql))}
	err := m.rewrite(ctx, m.original.sql, "pasted space", "")
	if err == nil && m.Failure != nil {
		t := translate(schema, m.SQL)
		m.dialect, err = t.Dialect, m.rewrite(ctx, t.SQL, cmp.Or(t.Dialect, "dialect"), t.Doubt)
	}
	for n, moved := 0, true; n < maxSteps && moved && err == nil && m.Failure != nil; n++ {
		moved, err = m.advance(ctx)
	}
	if err == nil && m.SQL != sql {
		err = m.relabel(ctx)
	}
	if err != nil {
		return Fix{SQL: sql, Failure: &failure}, err
	}
	return m.Fix, nil
}

type mender struct {
	Fix
	check    Check
	original *statement
	dialect  string
}

func translate(schema *catalog.Schema, sql string) dialect.Translation {
	return dialect.Translate(sql, dialect.Context{
		Database: schema.Database(), HasSchema: schema.HasSchema, HasFunction: schema.HasFunction,
		HasName: schema.Has, TypeOf: schema.TypeOf,
	})
}

// rewrite takes the outcome of a rule that works on the whole text.
func (m *mender) rewrite(ctx context.Context, sql, rule, doubt string) (err error) {
	if sql != m.SQL {
		m.SQL = sql
		m.record(rule, doubt)
		m.Failure, err = m.check(ctx, sql)
	}
	return err
}

// advance applies the first rule that gets the server past its error.
func (m *mender) advance(ctx context.Context) (moved bool, err error) {
	f := &fault{statement: m.original, original: m.original, dialect: m.dialect, reach: plainSlip}
	if m.SQL != f.sql {
		f.statement = read(f.schema, m.SQL)
	}
	for name, steps := range f.offers(*m.Failure) {
		best, err := m.choose(ctx, f.statement, steps)
		if err != nil {
			return false, err
		}
		if best != nil {
			m.SQL, m.Failure = best.SQL, best.Failure
			m.record(name, best.Doubt)
			return true, nil
		}
	}
	return false, nil
}

// choose returns the outcome of the step that gets furthest, or nil if none
// helps or two do equally well.
func (m *mender) choose(ctx context.Context, s *statement, steps []step) (best *Fix, err error) {
	furthest := 0
	for _, st := range steps {
		next := Fix{SQL: s.apply(st.edits), Doubt: st.doubt}
		if next.Failure, err = m.check(ctx, next.SQL); err != nil {
			return nil, err
		}
		switch p := m.progress(next, st.edits); {
		case p > furthest:
			best, furthest = &next, p
		case p == furthest:
			best = nil
		}
	}
	return best, nil
}

// progress ranks the outcome of some edits; 0 means that they did not help.
func (m *mender) progress(next Fix, edits []edit) int {
	if next.Failure == nil {
		return math.MaxInt
	}
	old := offset(m.SQL, m.Failure.Position)
	gain := offset(next.SQL, next.Failure.Position) - shift(old, edits)
	switch {
	case next.Failure.inGrammar() && m.Failure.inGrammar():
		return max(gain, 0)
	case next.Failure.inGrammar(), gain == 0 && next.Failure.Code == m.Failure.Code:
		return 0
	}
	return math.MaxInt - 1
}

func (m *mender) relabel(ctx context.Context) error {
	labelled := KeepLabels(m.original.sql, m.SQL)
	if labelled == m.SQL {
		return nil
	}
	failure, err := m.check(ctx, labelled)
	if failure != nil && m.Failure == nil {
		m.Doubt = cmp.Or(m.Doubt, "A column has another label.")
	} else {
		m.SQL, m.Failure = labelled, failure
	}
	return err
}
