package ensemble

import (
	"testing"

	"pgregory.net/rapid"
)

var anyAgent = rapid.Custom(func(t *rapid.T) Agent {
	agent := Agent{Outcome: rapid.SampledFrom([]Outcome{Answered, Answered, Answered, Failed, Declined, Wrote}).Draw(t, "outcome")}
	if agent.Outcome == Answered {
		agent.result = Result{
			Digest:  Digest{Set: rapid.Uint64Range(0, 2).Draw(t, "set"), Sequence: rapid.Uint64Range(0, 2).Draw(t, "sequence")},
			Ordered: rapid.Bool().Draw(t, "ordered"),
		}
	}
	return agent
})

func agree(x, y *Agent) bool {
	return x.Outcome == y.Outcome && x.result.Digest.Set == y.result.Digest.Set &&
		(!x.result.Ordered || !y.result.Ordered || x.result.Digest == y.result.Digest)
}

func TestTallyGroupsExactlyThoseWhoAgree(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		agents := rapid.SliceOfN(anyAgent, 0, 12).Draw(t, "agents")
		groups, votes := tally(agents), 0
		for i, g := range groups {
			votes += g.votes()
			for _, member := range g.agents {
				if !agree(g.speaker(), member) || member.result.Ordered && !g.speaker().result.Ordered {
					t.Fatalf("the speaker of group %d does not speak for all", i)
				}
			}
			for _, earlier := range groups[:i] {
				if earlier.votes() < g.votes() || agree(earlier.speaker(), g.speaker()) {
					t.Fatalf("group %d is out of order or split off for nothing", i)
				}
			}
		}
		if want := len(agents) - count(agents, Failed); votes != want {
			t.Fatalf("counted %d votes, want %d", votes, want)
		}
	})
}

func TestStoppingEarlyKeepsTheWinningRows(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		agents := rapid.SliceOfN(anyAgent, 1, 9).Draw(t, "agents")
		for done := range agents {
			if early := tally(agents[:done]); decided(early, len(agents), len(agents)-done) {
				x, y := early[0].speaker(), tally(agents)[0].speaker()
				if x.Outcome != y.Outcome || x.result.Digest.Set != y.result.Digest.Set {
					t.Fatalf("the winner after %d agents is not the final one", done)
				}
			}
		}
	})
}
