package eval

import (
	"context"
	"fmt"
	"strings"

	"pgjury/ensemble"
	"pgjury/internal/sqltext"
	"pgjury/skills"
	"pgjury/skills/train"
)

// A Course is a train.Course whose cases run on a Bench.
type Course struct {
	Bench *Bench
	Cases []Case
	Jobs  int
	Done  func(Result) // called after each run
}

// Trainable returns the cases that have a gold query and always go to a jury.
func Trainable(cases []Case) []Case {
	return where(cases, func(c Case) bool { return len(c.Gold) > 0 && c.Kind != Failure })
}

// Databases implements train.Course.
func (c Course) Databases() (names []string) {
	for _, one := range c.Cases {
		names = append(names, one.Database)
	}
	return names
}

// Try implements train.Course.
func (c Course) Try(ctx context.Context, skill skills.Skill, seat int, numbers []int) (traces []train.Trace, err error) {
	var cases []Case
	for _, n := range numbers {
		cases = append(cases, c.Cases[n])
	}
	results, err := c.Bench.Run(ctx, cases, []Method{{adjust: alone(skill, seat, ensemble.Plurality)}}, c.Jobs, c.Done)
	if err != nil {
		return nil, err
	}
	for _, r := range results {
		if fault := r.fault(); fault != "" {
			return nil, fmt.Errorf("%s: %s", r.Position, fault)
		}
		traces = append(traces, r.trace())
	}
	return traces, nil
}

// trace gives only the form of each query and the kind of each fault. So the
// reflecting model sees no value, and has no names to learn by heart.
func (r Result) trace() train.Trace {
	a := r.Attempts[0]
	t := train.Trace{Right: a.Outcome == Right, Question: r.Text}
	anonymous := func(sql string) string {
		form, hidden := sqltext.Anonymous(sql)
		t.Names = append(t.Names, hidden...)
		return form
	}
	t.Gold = anonymous(r.Gold[0])
	if r.SQL != "" {
		t.Question = strings.Join([]string{anonymous(r.SQL), r.Text}, " -- ")
	}
	for _, agent := range a.Agents {
		for _, draft := range agent.drafts {
			t.Steps = append(t.Steps, train.Step{SQL: anonymous(draft.SQL), Fault: faultOf(draft)})
		}
	}
	if t.Steps == nil {
		t.Steps = []train.Step{{Fault: "no query"}}
	}
	return t
}

func faultOf(draft ensemble.Draft) string {
	switch {
	case draft.Fault == nil:
		return "wrong rows"
	case draft.Fault.Unknown != "":
		return "no such " + draft.Fault.Unknown
	}
	return "an error"
}
