package ensemble

import (
	"fmt"
	"slices"
)

// Verdict is the jury's answer and how it came about.
type Verdict struct {
	SQL     string // empty if Decide returned an error
	Votes   int    // agents whose result is that of SQL
	Group   int    // their Agent.Group
	K       int
	Summary string // one line, such as "5 of 8 agents agree, 1 failed, 2 not needed"
	Usage   Usage  // of agents and judges
	Agents  []Agent
	Outage  error // why a reply did not come, even if the jury did without it
}

// NoAnswerKind says why a jury gave no answer.
type NoAnswerKind int

// The kinds of NoAnswer.
const (
	NothingRan NoAnswerKind = iota + 1
	Unanswerable
	NoClearWinner
	AsksForWrite // the first candidate is the statement, which was not run
)

// NoAnswer is the error of a jury that finished its work without an answer.
type NoAnswer struct {
	Kind       NoAnswerKind
	Reason     string      // one short lower-case line
	Candidates []Candidate // the leading ones, best first
}

func (e *NoAnswer) Error() string { return e.Reason }

// Candidate is SQL that did not become the answer.
type Candidate struct {
	SQL   string
	Votes int    // agents behind it; 0 if it failed
	Error string // why it failed or was refused; empty if it ran
}

const maxCandidates = 3

// noAnswer explains why none of the groups won.
func noAnswer(groups []*group, agents []Agent) *NoAnswer {
	e := &NoAnswer{Candidates: candidates(groups, agents)}
	switch lead, rival := margin(groups); {
	case len(groups) == 0:
		e.Kind, e.Reason = NothingRan, "no agent wrote a query that runs"
	case groups[0].speaker().Outcome == Wrote:
		e.Kind, e.Reason = AsksForWrite, "the request would change data, so its SQL was not run"
	case groups[0].speaker().Outcome == Declined && lead > rival:
		e.Kind, e.Reason = Unanswerable, "the database cannot answer this question"
		if why := groups[0].speaker().Reason; why != "" {
			e.Reason += fmt.Sprintf(": %.200s", why)
		}
	default:
		e.Kind, e.Reason = NoClearWinner, "the agents did not agree on an answer"
	}
	return e
}

func candidates(groups []*group, agents []Agent) []Candidate {
	var all []Candidate
	add := func(a *Agent, votes int) {
		if a.SQL != "" && !slices.ContainsFunc(all, func(c Candidate) bool { return c.SQL == a.SQL }) {
			all = append(all, Candidate{SQL: a.SQL, Votes: votes, Error: a.Reason})
		}
	}
	for _, g := range groups {
		add(g.speaker(), g.votes())
	}
	for i := range agents {
		if agents[i].Outcome == Failed {
			add(&agents[i], 0)
		}
	}
	return all[:min(len(all), maxCandidates)]
}

// summarize accounts for every agent in one line.
func summarize(votes int, agents []Agent) string {
	counts := []struct {
		n    int
		what string
	}{
		{count(agents, Answered) - votes, "differed"},
		{count(agents, Declined), "found no answer in the data"},
		{count(agents, Wrote), "would write"},
		{count(agents, Failed), "failed"},
		{count(agents, ModelFailed), "got no reply"},
		{count(agents, Stopped), "not needed"},
	}
	summary := fmt.Sprintf("%d of %d agents agree", votes, len(agents))
	for _, c := range counts {
		if c.n > 0 {
			summary += fmt.Sprintf(", %d %s", c.n, c.what)
		}
	}
	return summary
}

func count(agents []Agent, outcome Outcome) (n int) {
	for i := range agents {
		if agents[i].Outcome == outcome {
			n++
		}
	}
	return n
}
