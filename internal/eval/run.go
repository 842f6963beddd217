package eval

import (
	"context"
	"errors"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"
)

// A Result is a case with each method's attempt at it.
type Result struct {
	Case
	Attempts []Attempt `json:"attempts"`
}

// Check runs the gold queries, so that a bad case is found before hours are spent on those ahead of it.
func (b *Bench) Check(ctx context.Context, cases []Case) error {
	for i := range cases {
		if len(cases[i].SetUp) == 0 {
			if err := b.withGrader(ctx, &cases[i], func(*grader) error { return nil }); err != nil {
				return err
			}
		}
	}
	return nil
}

// After this many cases in a row with an error from the model, it is taken to be down.
const maxFaults = 3

// Run tries each method on each case, that many cases at a time, and calls done after each case.
func (b *Bench) Run(ctx context.Context, cases []Case, methods []Method, jobs int, done func(Result)) ([]Result, error) {
	results := make([]Result, len(cases))
	var mu sync.Mutex
	faults := 0
	running, ctx := errgroup.WithContext(ctx)
	running.SetLimit(safeJobs(cases, jobs))
	for i := range cases {
		running.Go(func() (err error) {
			if results[i], err = b.runCase(ctx, &cases[i], methods); err != nil {
				return err
			}
			mu.Lock()
			defer mu.Unlock()
			done(results[i])
			if fault := results[i].fault(); fault == "" {
				faults = 0
			} else if faults++; faults >= min(maxFaults, len(cases)) {
				return errors.New(fault)
			}
			return nil
		})
	}
	return results, running.Wait()
}

// safeJobs is 1 if a database must be copied, since that needs it to have no other session.
func safeJobs(cases []Case, jobs int) int {
	if slices.ContainsFunc(cases, func(c Case) bool { return len(c.SetUp) > 0 }) {
		return 1
	}
	return jobs
}

func (b *Bench) runCase(ctx context.Context, c *Case, methods []Method) (Result, error) {
	result := Result{Case: *c}
	err := b.withGrader(ctx, c, func(g *grader) error {
		for _, method := range methods {
			a, err := b.attempt(ctx, g, method.adjust)
			if err != nil {
				return err
			}
			a.Method = method.Name
			result.Attempts = append(result.Attempts, a)
		}
		return nil
	})
	return result, err
}

func (r Result) fault() string {
	if i := slices.IndexFunc(r.Attempts, func(a Attempt) bool { return a.Fault != "" }); i >= 0 {
		return r.Attempts[i].Fault
	}
	return ""
}
