// Package ensemble turns a question or a failing query into SQL by the method
// of DivSkill-SQL (Zhu et al. 2026): agents with different skills each write a
// query, the queries are grouped by result, and a model judges between groups.
package ensemble

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"pgjury/skills"
)

// DefaultK is the size of a jury unless it is told otherwise.
const DefaultK = 8

// Jury decides tasks. It holds no state, so one may decide many at once.
type Jury struct {
	Model Model

	// Skills go to the agents in order, and start over if K is larger.
	// If empty, the built-in ones are used.
	Skills []skills.Skill

	// K is the number of agents. If zero, DefaultK is used.
	K int

	Procedure Procedure

	// Serial has agents and judges take turns. With a model that serves one request at
	// a time that is no slower, and each finds its own chat still in the prefix cache.
	Serial bool

	// Seat is the number of agents that are imagined to come before the first.
	// It lets a jury of one stand in for any member of a larger one.
	Seat int

	// Progress, if set, gets a line when an agent finishes or judging starts.
	// It is called on the goroutine that called Decide.
	Progress func(string)
}

// Decide returns the jury's answer to task. The error is a *NoAnswer, or comes
// from the model, db or ctx. The Verdict is never nil, so that the agents can be
// shown either way. No call to the model outlives Decide.
//
// If ctx reaches its deadline when several agents agree and none differs,
// Decide returns their answer, and the Summary says that time ran out.
func (j Jury) Decide(ctx context.Context, db Database, task Task) (*Verdict, error) {
	r := j.start(db, task)
	err := r.deliberate(ctx)
	groups := tally(r.agents)
	var winner *group
	if err == nil {
		winner, err = r.choose(ctx, groups)
	}
	if err != nil && ctx.Err() != nil {
		r.outage = context.Cause(ctx)
		winner, err = r.interrupted(ctx, groups)
	}
	return r.verdict(groups, winner), err
}

// run is the state of one Decide. Only the model calls leave its goroutine, so
// no query is ever in flight, and in need of cancelling, when the vote ends.
type run struct {
	Jury
	db      memo
	task    Task
	opening opening
	began   time.Time
	agents  []Agent
	usage   Usage
	outage  error // the first error from the model
	judged  bool
	late    bool
}

func (j Jury) start(db Database, task Task) *run {
	if j.K <= 0 {
		j.K = DefaultK
	}
	if len(j.Skills) == 0 {
		j.Skills = skills.Seeds()
	}
	r := &run{Jury: j, db: memo{db, map[string]attempt{}}, task: task, opening: task.opening(), began: time.Now()}
	for i := range j.K {
		skill := j.Skills[i%len(j.Skills)]
		r.agents = append(r.agents, Agent{
			Skill: skill.Name, Chat: r.opening.agentChat(skill.Text), seed: j.Seat + i + 1, tokens: firstTokens, unaided: j.Procedure == Unaided,
		})
	}
	return r
}

// turn is the model's response to one agent.
type turn struct {
	agent *Agent
	reply Reply
	err   error
}

// deliberate calls agents in order for as long as the vote needs them. One is
// called only if those at work cannot settle it, so which are heard does not
// depend on who finishes first.
func (r *run) deliberate(ctx context.Context) error {
	var calls sync.WaitGroup
	defer calls.Wait()
	thinking, stop := context.WithCancel(ctx)
	defer stop()
	turns := make(chan turn, r.K)
	ask := func(a *Agent) {
		req := a.request(r.task)
		calls.Go(func() {
			reply, err := r.Model.Complete(thinking, req)
			turns <- turn{a, reply, err}
		})
	}
	for called, heard := 0, 0; heard < r.K && !r.over(r.K-heard); {
		for ; called < min(r.K, heard+r.width()) && !r.couldSettle(called-heard, r.K-called); called++ {
			ask(&r.agents[called])
		}
		t := <-turns
		if err := r.take(ctx, t); err != nil {
			return err
		}
		if t.agent.Outcome == "" {
			ask(t.agent)
			continue
		}
		heard++
		t.agent.Time = time.Since(r.began)
		r.progress(fmt.Sprintf("agent %d of %d (%s): %s", heard, r.K, t.agent.Skill, t.agent.Outcome))
	}
	return nil
}

// width is the number of calls to the model that may be under way.
func (j Jury) width() int {
	if j.Serial {
		return 1
	}
	return j.K
}

func (r *run) take(ctx context.Context, t turn) error {
	t.agent.Usage.Add(t.reply.Usage)
	r.usage.Add(t.reply.Usage)
	if err := ctx.Err(); err != nil {
		return err
	}
	if t.err != nil {
		t.agent.Outcome, t.agent.Reason = ModelFailed, t.err.Error()
		r.outage = cmp.Or(r.outage, t.err)
		return nil
	}
	return t.agent.step(ctx, r.db, r.task, t.reply)
}

// interrupted saves what it can of a run whose ctx has ended.
func (r *run) interrupted(ctx context.Context, groups []*group) (*group, error) {
	lead, rival := margin(groups)
	if errors.Is(ctx.Err(), context.DeadlineExceeded) && r.Procedure != Majority && lead > 1 && rival == 0 && groups[0].speaker().Outcome == Answered {
		r.late = true
		return groups[0], nil
	}
	return nil, ctx.Err()
}

func (r *run) verdict(groups []*group, winner *group) *Verdict {
	for i := range r.agents {
		if a := &r.agents[i]; a.Outcome == "" {
			a.Outcome = Stopped
		}
	}
	for i, g := range groups {
		for _, a := range g.agents {
			if a.Outcome == Answered {
				a.Group, a.Wins = i+1, g.wins
			}
		}
	}
	v := &Verdict{K: r.K, Usage: r.usage, Agents: r.agents, Outage: r.outage, Summary: "no answer"}
	if winner == nil {
		return v
	}
	v.SQL, v.Votes, v.Group = winner.speaker().SQL, winner.votes(), winner.speaker().Group
	v.Summary = summarize(v.Votes, r.agents)
	if winner.speaker().result.Mended != "" {
		v.Summary += "; mended by rule"
	}
	if r.judged {
		v.Summary += "; judged"
	}
	if r.late {
		v.Summary += "; time ran out"
	}
	return v
}

func (r *run) progress(line string) {
	if r.Progress != nil {
		r.Progress(line)
	}
}
