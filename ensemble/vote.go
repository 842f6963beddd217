package ensemble

import (
	"cmp"
	"slices"
)

// group is the agents that vote alike. The first of them speaks for it.
type group struct {
	agents []*Agent
	wins   int
}

func (g *group) speaker() *Agent { return g.agents[0] }
func (g *group) votes() int      { return len(g.agents) }

// score weighs the judge's opinion by votes, since a judge alone is often wrong.
func (g *group) score() int { return g.votes() * (1 + g.wins) }

// tally groups the agents that have voted, the largest group first. Declining
// and writing are votes too; failing is not.
func tally(agents []Agent) []*group {
	type ballot struct {
		outcome Outcome
		rows    uint64
	}
	var voters []*Agent
	for i := range agents {
		if o := agents[i].Outcome; o == Answered || o == Declined || o == Wrote {
			voters = append(voters, &agents[i])
		}
	}
	var groups []*group
	for _, g := range groupBy(voters, func(a *Agent) ballot { return ballot{a.Outcome, a.result.Digest.Set} }) {
		groups = append(groups, splitByOrder(g)...)
	}
	slices.SortStableFunc(groups, func(a, b *group) int {
		return cmp.Or(b.votes()-a.votes(), a.precedence()-b.precedence())
	})
	return groups
}

// precedence breaks ties of votes: not answering is safer than answering, and
// an empty result is what unrelated mistakes agree on.
func (g *group) precedence() int {
	switch a := g.speaker(); {
	case a.Outcome == Wrote:
		return 0
	case a.Outcome == Declined:
		return 1
	case a.result.Rows > 0:
		return 2
	}
	return 3
}

// splitByOrder parts agents that sort the same rows differently. Those that do
// not sort are content with any order, and join the commonest.
func splitByOrder(g *group) []*group {
	var sorted, unsorted []*Agent
	for _, a := range g.agents {
		if a.result.Ordered {
			sorted = append(sorted, a)
		} else {
			unsorted = append(unsorted, a)
		}
	}
	if len(sorted) == 0 {
		return []*group{g}
	}
	orders := groupBy(sorted, func(a *Agent) uint64 { return a.result.Digest.Sequence })
	orders[0].agents = append(orders[0].agents, unsorted...)
	return orders
}

// groupBy returns the agents grouped by key, the largest group first.
func groupBy[K comparable](agents []*Agent, key func(*Agent) K) []*group {
	var groups []*group
	byKey := map[K]*group{}
	for _, a := range agents {
		k := key(a)
		if byKey[k] == nil {
			byKey[k] = &group{}
			groups = append(groups, byKey[k])
		}
		byKey[k].agents = append(byKey[k].agents, a)
	}
	slices.SortStableFunc(groups, func(a, b *group) int { return b.votes() - a.votes() })
	return groups
}

// margin returns the votes of the first two groups.
func margin(groups []*group) (lead, rival int) {
	if len(groups) > 0 {
		lead = groups[0].votes()
	}
	if len(groups) > 1 {
		rival = groups[1].votes()
	}
	return lead, rival
}
