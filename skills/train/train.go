// Package train learns skills by residual optimization (DivSkill-SQL, Zhu et al.
// 2026). Each skill is rewritten to solve what the skills before it miss, so
// that the set covers more cases than the best skills, picked one by one, would.
package train

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"

	"pgjury/ensemble"
	"pgjury/skills"
)

// A Course holds the training cases, which are known by their numbers.
type Course interface {
	// Databases returns the database of each case.
	Databases() []string
	// Try has one agent work on each of the cases, with the random seed of that seat in a jury.
	Try(ctx context.Context, skill skills.Skill, seat int, cases []int) ([]Trace, error)
}

// A Trace is what the reflecting model may read of one agent's work on one case.
type Trace struct {
	Right    bool
	Question string
	Steps    []Step
	Gold     string
	Names    []string // of tables and values, which a skill must not mention
}

// A Step is a query of the agent's, and what was wrong with it.
type Step struct{ SQL, Fault string }

// A Trainer holds the choices for one training. With the same replies from
// the models it takes the same course, so a training resumes by being replayed.
type Trainer struct {
	Course    Course
	Reflector ensemble.Model

	Batch    int // cases in a batch
	Variants int // rewrites of a skill in a round
	Budget   int // runs of one agent on one case
	Seed     uint64

	// Checkpoint is called after every round.
	Checkpoint func(skills.Record) error
}

// ErrBudget ends a training that has not been through all its batches.
var ErrBudget = errors.New("the budget is spent")

// training is the state of one Train.
type training struct {
	Trainer
	random *rand.Rand
	skills []skills.Skill
	traces map[run]Trace
}

type run struct {
	skill        string
	seat, number int
}

// Train adds rounds to record, until it has been through the cases once.
func (t Trainer) Train(ctx context.Context, record skills.Record) (skills.Record, error) {
	tr := &training{t, rand.New(rand.NewPCG(t.Seed, 0)), record.Skills(), map[run]Trace{}}
	for n, b := range deal(t.Course.Databases(), t.Batch, tr.random) {
		residual := b.cases
		for seat := 0; seat < len(tr.skills) && len(residual) > 0; seat++ {
			round, err := tr.improve(ctx, seat, residual, b.heldOut)
			if err != nil {
				return record, err
			}
			round.Batch, round.Runs = n+1, len(tr.traces)
			record.Rounds = append(record.Rounds, round)
			tr.skills = record.Skills()
			if err := t.Checkpoint(record); err != nil {
				return record, err
			}
			if residual, err = tr.missed(ctx, seat, seat+1, residual); err != nil {
				return record, err
			}
		}
	}
	return record, nil
}

// solved returns those of the cases that a skill with this text gets right. No run is made twice.
func (t *training) solved(ctx context.Context, text string, seat int, cases []int) ([]int, error) {
	untried := slices.DeleteFunc(slices.Clone(cases), func(n int) bool { _, ok := t.traces[run{text, seat, n}]; return ok })
	if len(t.traces)+len(untried) > t.Budget {
		return nil, ErrBudget
	}
	traces, err := t.Course.Try(ctx, skills.Skill{Text: text}, seat, untried)
	if err != nil {
		return nil, err
	}
	for i, n := range untried {
		t.traces[run{text, seat, n}] = traces[i]
	}
	return slices.DeleteFunc(slices.Clone(cases), func(n int) bool { return !t.traces[run{text, seat, n}].Right }), nil
}

// missed returns the cases that no skill solves from one seat up to, but without, another.
func (t *training) missed(ctx context.Context, from, to int, cases []int) ([]int, error) {
	for seat := from; seat < to; seat++ {
		solved, err := t.solved(ctx, t.skills[seat].Text, seat, cases)
		if err != nil {
			return nil, err
		}
		cases = without(cases, solved)
	}
	return cases, nil
}

func without(cases, others []int) []int {
	return slices.DeleteFunc(slices.Clone(cases), func(n int) bool { return slices.Contains(others, n) })
}
