package train

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"pgjury/ensemble"
	"pgjury/skills"
)

// planted is a Course and a reflecting model. Half its cases are of kind a, and
// a sixth each of b, c and d. A skill solves the kinds whose letters it has.
type planted struct {
	solves  func(skill string, seat, n int) bool
	rewrite func(failed string) string // given the kind of the first failure
	runs    int
	calls   int
}

const plantedCases = 96

func kind(n int) string { return "aaabcd"[n%6 : n%6+1] }

func newPlanted() *planted {
	return &planted{
		solves:  func(skill string, _, n int) bool { return strings.Contains(skill, kind(n)) },
		rewrite: func(failed string) string { return failed },
	}
}

func (p *planted) Databases() (names []string) {
	for n := range plantedCases {
		names = append(names, fmt.Sprint(n/24))
	}
	return names
}

func (p *planted) Try(_ context.Context, skill skills.Skill, seat int, cases []int) (traces []Trace, err error) {
	for _, n := range cases {
		p.runs++
		traces = append(traces, Trace{Right: p.solves(skill.Text, seat, n), Question: kind(n), Names: []string{"order_lines", "Oslo"}})
	}
	return traces, nil
}

func (p *planted) Complete(_ context.Context, req ensemble.Request) (ensemble.Reply, error) {
	p.calls++
	_, failed, _ := strings.Cut(req.Messages[len(req.Messages)-1].Content, "Case: ")
	return ensemble.Reply{Text: "Skill: " + p.rewrite(failed[:1])}, nil
}

func (p *planted) train(budget int, start ...string) (skills.Record, error) {
	var record skills.Record
	for _, text := range start {
		record.Start = append(record.Start, skills.Skill{Name: "seed", Text: text})
	}
	trainer := Trainer{Course: p, Reflector: p, Batch: 24, Variants: 4, Budget: budget, Checkpoint: func(skills.Record) error { return nil }}
	return trainer.Train(context.Background(), record)
}

func (p *planted) coverage(texts ...string) (covered int) {
	for n := range plantedCases {
		if slices.ContainsFunc(texts, func(text string) bool { return p.solves(text, 0, n) }) {
			covered++
		}
	}
	return covered
}

func texts(record skills.Record) (all []string) {
	for _, skill := range record.Skills() {
		all = append(all, skill.Text)
	}
	return all
}

func TestFindsTheComplementarySetThatTheBestSkillsMiss(t *testing.T) {
	p := newPlanted()
	start := []string{"a1", "a2", "a3", "a4"}
	record, err := p.train(1e6, start...)
	if got := p.coverage(texts(record)...); err != nil || got != plantedCases {
		t.Errorf("%q cover %d of %d cases, %v", texts(record), got, plantedCases, err)
	}

	everyText := slices.Concat(texts(record), start)
	slices.SortFunc(everyText, func(x, y string) int { return p.coverage(y) - p.coverage(x) })
	if got := p.coverage(everyText[:len(start)]...); got != plantedCases/2 {
		t.Errorf("the best skills, one by one, cover %d", got)
	}
	if origin := record.Origin(record.Skills()[1]); !strings.Contains(origin, "held-out") {
		t.Errorf("got the origin %q", origin)
	}
}

func TestRejects(t *testing.T) {
	for why, p := range map[string]*planted{
		"solves no more":   {solves: func(skill string, _, n int) bool { return skill == "a" == (kind(n) == "a") && n%6 < 4 }},
		"another random":   {solves: func(skill string, seat, _ int) bool { return skill != "a" && seat == 0 }},
		"held-out":         {solves: learnsByHeart()},
		"mends none":       {solves: func(string, int, int) bool { return false }},
		"names a table":    {solves: func(skill string, _, _ int) bool { return skill != "a" }, rewrite: func(string) string { return "Join each order line." }},
		"table or a value": {solves: func(skill string, _, _ int) bool { return skill != "a" }, rewrite: func(string) string { return "Try 'oslo'." }},
	} {
		if p.rewrite == nil {
			p.rewrite = func(string) string { return fmt.Sprint("x", p.calls) }
		}
		record, err := p.train(1e6, "a")
		if err != nil || texts(record)[0] != "a" || !strings.Contains(fmt.Sprint(record.Rounds), why) {
			t.Errorf("%s: got %+v, %v", why, record.Rounds, err)
		}
	}
}

// learnsByHeart has each variant solve only cases of the database on which it was first tried.
func learnsByHeart() func(string, int, int) bool {
	learned := map[string]int{"a": -1}
	return func(skill string, _, n int) bool {
		if _, ok := learned[skill]; !ok {
			learned[skill] = n / 24
		}
		return learned[skill] == n/24
	}
}

func TestALargerBudgetGoesOnFromTheSameCourse(t *testing.T) {
	p := newPlanted()
	short, err := p.train(150, "a1", "a2", "a3")
	if !errors.Is(err, ErrBudget) || p.runs > 150 || len(short.Rounds) == 0 {
		t.Fatalf("got %d rounds in %d runs, %v", len(short.Rounds), p.runs, err)
	}
	long, _ := newPlanted().train(1e6, "a1", "a2", "a3")
	if !reflect.DeepEqual(short.Rounds, long.Rounds[:len(short.Rounds)]) {
		t.Errorf("got %+v, then %+v", short.Rounds, long.Rounds)
	}
}

func TestDealUsesEachCaseOnceAndHoldsOthersOut(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		databases := rapid.SliceOfN(rapid.SampledFrom([]string{"x", "y", "z"}), 2, 60).Draw(t, "databases")
		var dealt []int
		for _, b := range deal(databases, rapid.IntRange(1, 40).Draw(t, "size"), rand.New(rand.NewPCG(1, 0))) {
			if dealt = append(dealt, b.cases...); len(b.heldOut) == 0 || len(without(b.heldOut, b.cases)) != len(b.heldOut) {
				t.Fatalf("got the batch %v", b)
			}
		}
		if slices.Sort(dealt); len(dealt) != len(databases) || len(slices.Compact(dealt)) != len(databases) {
			t.Fatalf("dealt %v", dealt)
		}
	})
}
