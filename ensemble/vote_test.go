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

func TestWhoIsHeardDoesNotDependOnWhoFinishesFirst(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		replies := rapid.SliceOfN(rapid.SampledFrom([]string{a, a, a, b, c, bad, refusal}), 1, 9).Draw(rt, "replies")
		jury := Jury{Model: each(replies...), K: len(replies)}
		together, _ := jury.Decide(t.Context(), &fakeDB{}, question)
		jury.Serial = true
		inTurn, _ := jury.Decide(t.Context(), &fakeDB{}, question)
		if together.SQL != inTurn.SQL || together.Summary != inTurn.Summary || together.Usage != inTurn.Usage {
			rt.Fatalf("got %q (%+v) together and %q (%+v) in turn", together.Summary, together.Usage, inTurn.Summary, inTurn.Usage)
		}
	})
}
