package ensemble

import (
	"context"
	"slices"
)

// A Procedure says which agents are heard, and how their results become one.
type Procedure int

// The procedures. All but the first two are baselines.
const (
	// Adaptive stops once a result is clearly ahead, and has a close vote judged.
	Adaptive Procedure = iota
	// Majority lets only a result that more than half of K reached win, with no judge.
	Majority
	// Tournament is the paper's: every agent finishes, every pair of results is
	// judged, and most wins takes it.
	Tournament
	// Plurality has every agent finish, and most votes takes it.
	Plurality
	// Unaided is Plurality with one reply for each agent, whose SQL must run as written.
	Unaided
)

const (
	// A lead of this many votes is so rarely lost that the other agents are not worth their cost.
	clearLead = 3

	// In a jury this large, a result that no second agent reached is most likely a
	// mistake that happens to run.
	largeJury = 5
)

// settles reports whether lead votes against rival win, with pending agents unheard.
func (j Jury) settles(lead, rival, pending int) bool {
	if j.Procedure == Adaptive {
		return 2*lead > j.K || lead >= rival+min(clearLead, pending+2)
	}
	return j.Procedure == Majority && 2*lead > j.K
}

// couldSettle reports whether the agents at work would settle the vote by all joining the leader.
func (r *run) couldSettle(working, uncalled int) bool {
	lead, rival := margin(tally(r.agents))
	return r.settles(lead+working, rival, uncalled)
}

// over reports whether the pending agents are not needed.
func (r *run) over(pending int) bool {
	lead, rival := margin(tally(r.agents))
	return r.settles(lead, rival, pending) || r.Procedure == Majority && 2*(lead+pending) <= r.K
}

// choose returns the winning group. A jury that the model let down reports the
// outage rather than a NoAnswer, which would blame the question.
func (r *run) choose(ctx context.Context, groups []*group) (*group, error) {
	lead, rival := margin(groups)
	lost := count(r.agents, ModelFailed)
	mattered := lost > 0 && !r.settles(lead, rival, lost)
	if mattered && 2*lost >= r.K {
		return nil, r.outage
	}
	if winner, err := r.contest(ctx, groups); winner != nil || err != nil {
		return winner, err
	}
	if mattered {
		return nil, r.outage
	}
	return nil, noAnswer(groups, r.agents)
}

// contest returns the best of the groups that answered, or nil if none clearly is.
func (r *run) contest(ctx context.Context, groups []*group) (*group, error) {
	if len(groups) == 0 || groups[0].speaker().Outcome != Answered {
		return nil, nil
	}
	answers := slices.DeleteFunc(slices.Clone(groups), func(g *group) bool { return g.speaker().Outcome != Answered })
	switch lead, rival := margin(groups); {
	case r.Procedure == Tournament:
		if err := r.judge(ctx, answers); err != nil {
			return nil, err
		}
		return slices.MaxFunc(answers, func(a, b *group) int { return a.wins - b.wins }), nil
	case r.Procedure == Plurality, r.Procedure == Unaided, r.settles(lead, rival, 0):
		return groups[0], nil
	case r.Procedure == Majority, r.K >= largeJury && lead == 1:
		return nil, nil
	}
	answers = leaders(answers)
	if err := r.judge(ctx, answers); err != nil {
		return nil, err
	}
	slices.SortStableFunc(answers, func(a, b *group) int { return b.score() - a.score() })
	if len(answers) > 1 && answers[0].score() == answers[1].score() {
		return nil, nil
	}
	return answers[0], nil
}
