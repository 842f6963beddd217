package train

import (
	"context"
	"fmt"
	"slices"

	"pgjury/skills"
)

// shownFailures is how many traces the reflecting model reads at a time.
const shownFailures = 3

// A member of the pool is a text of the skill, and the part of the residual that it solves.
type member struct {
	text   string
	solved []int
}

// improve has the skill in a seat rewritten, as GEPA does, and accepts the
// best variant if it solves more of the residual and that is no luck.
func (t *training) improve(ctx context.Context, seat int, residual, heldOut []int) (skills.Round, error) {
	solved, err := t.solved(ctx, t.skills[seat].Text, seat, residual)
	if err != nil {
		return skills.Round{}, err
	}
	round := skills.Round{Seat: seat + 1, Skill: t.skills[seat].Name, Residual: len(residual), Solved: len(solved)}
	pool := []member{{t.skills[seat].Text, solved}}
	best := pool[0]
	for len(round.Variants) < t.Variants && len(best.solved) < len(residual) {
		child, flaw, err := t.vary(ctx, seat, pool, residual)
		if err != nil {
			return round, err
		}
		if flaw == "" {
			pool, flaw = append(pool, child), "it solves no more than another"
		}
		round.Variants = append(round.Variants, skills.Variant{Text: child.text, Solved: len(child.solved), Why: flaw})
		if len(child.solved) > len(best.solved) {
			best = child
		}
	}
	if best.text != pool[0].text {
		v := &round.Variants[slices.IndexFunc(round.Variants, func(v skills.Variant) bool { return v.Text == best.text })]
		v.Accepted, v.Why, err = t.confirm(ctx, seat, pool[0], best, heldOut)
	}
	return round, err
}

// vary rewrites a member of the pool after some of its failures. It is tried
// on the whole residual only if it has no flaw, such as mending none of those.
func (t *training) vary(ctx context.Context, seat int, pool []member, residual []int) (child member, flaw string, err error) {
	parent := t.pick(pool)
	failures := without(residual, parent.solved)
	t.random.Shuffle(len(failures), func(i, j int) { failures[i], failures[j] = failures[j], failures[i] })
	failures = failures[:min(shownFailures, len(failures))]
	var traces []Trace
	for _, n := range failures {
		traces = append(traces, t.traces[run{parent.text, seat, n}])
	}
	if child.text, flaw, err = t.reflect(ctx, parent.text, traces); flaw != "" || err != nil {
		return child, flaw, err
	}
	if slices.ContainsFunc(pool, func(m member) bool { return m.text == child.text }) {
		return child, "it is not new", nil
	}
	if mended, err := t.solved(ctx, child.text, seat, failures); len(mended) == 0 {
		return child, "it mends none of the failures that it was written for", err
	}
	child.solved, err = t.solved(ctx, child.text, seat, residual)
	return child, "", err
}

// pick draws a parent by the number of cases that it leads on. A member that
// another outdoes on every case leads on none.
func (t *training) pick(pool []member) member {
	var tickets []member
	for _, m := range pool {
		outdone := slices.ContainsFunc(pool, func(other member) bool {
			return len(other.solved) > len(m.solved) && len(without(m.solved, other.solved)) == 0
		})
		if !outdone {
			tickets = append(tickets, slices.Repeat([]member{m}, max(1, len(m.solved)))...)
		}
	}
	return tickets[t.random.IntN(len(tickets))]
}

// confirm has both run again, with another seed, where they differed, and then
// on the held-out cases that the earlier skills miss.
func (t *training) confirm(ctx context.Context, seat int, parent, child member, heldOut []int) (ok bool, why string, err error) {
	duel := func(seat int, cases []int) (int, int, error) {
		before, err := t.solved(ctx, parent.text, seat, cases)
		if err != nil {
			return 0, 0, err
		}
		after, err := t.solved(ctx, child.text, seat, cases)
		return len(before), len(after), err
	}
	differed := slices.Concat(without(parent.solved, child.solved), without(child.solved, parent.solved))
	if before, after, err := duel(seat+len(t.skills), differed); after <= before {
		return false, "its lead was gone with another random seed", err
	}
	if heldOut, err = t.missed(ctx, 0, seat, heldOut); err != nil {
		return false, "", err
	}
	before, after, err := duel(seat, heldOut)
	why = fmt.Sprintf("of %d held-out cases it solved %d, and its parent %d", len(heldOut), after, before)
	return after > before, why, err
}
