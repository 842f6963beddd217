package eval

import (
	"slices"

	"pgjury/ensemble"
	"pgjury/internal/sqltext"
)

// A Report holds the figures of a run, and the attempts behind them.
type Report struct {
	Setting  Setting   `json:"setting"`
	Sections []Section `json:"sections"`
	Faults   int       `json:"faults"` // cases in which a call to the model failed or time ran out
	Cases    []Result  `json:"cases"`
}

// A Setting is what the figures depend on, other than the cases.
type Setting struct {
	Model  string `json:"model"`
	Share  string `json:"share"`
	Skills string `json:"skills"`
	K      int    `json:"k"`
}

// A Section has the figures for one kind of case.
type Section struct {
	Kind    Kind      `json:"kind"`
	Cases   int       `json:"cases"`
	Methods []Figures `json:"methods"`
}

// Figures measure one method. The manual defines each.
type Figures struct {
	Method string `json:"method"`
	About  string `json:"about"`

	Right             Estimate `json:"right"`
	Declined          Estimate `json:"declined"`
	RightWhenAnswered Estimate `json:"right_when_answered"`
	JuryLead          Estimate `json:"jury_lead"`

	Pass       []Estimate          `json:"pass_at_k,omitempty"`
	PassLead   Estimate            `json:"pass_lead_over_sampled"`
	Skills     []SkillFigures      `json:"skills,omitempty"`
	Invented   map[string]Estimate `json:"invented_per_agent"`
	Similarity Estimate            `json:"similarity"`

	Calls    Estimate `json:"calls"`
	Tokens   Estimate `json:"tokens"`
	Uncached Estimate `json:"uncached_tokens"`
	Seconds  Estimate `json:"model_seconds"`

	Groups map[string]map[Outcome]int `json:"groups,omitempty"`
}

// SkillFigures measure the agent in one seat.
type SkillFigures struct {
	Skill string   `json:"skill"`
	Right Estimate `json:"right"`
	Alone int      `json:"alone"` // cases that no other agent solved
}

var inventions = []string{"table", "column", "function"}

// NewReport works out the figures. Each result has the methods' attempts, in order.
func NewReport(setting Setting, methods []Method, results []Result) *Report {
	r := &Report{Setting: setting, Cases: results}
	for _, result := range results {
		r.Faults += int(indicator(result.fault() != ""))
	}
	for _, kind := range kinds {
		some := where(results, func(r Result) bool { return r.Kind == kind })
		section := Section{Kind: kind, Cases: len(some)}
		for _, method := range methods {
			section.Methods = append(section.Methods, measure(method, some))
		}
		if len(some) > 0 {
			r.Sections = append(r.Sections, section)
		}
	}
	return r
}

func where[T any](items []T, test func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !test(item) })
}

// by returns the method's attempt, or nil if it was not run.
func (r Result) by(method string) *Attempt {
	if i := slices.IndexFunc(r.Attempts, func(a Attempt) bool { return a.Method == method }); i >= 0 {
		return &r.Attempts[i]
	}
	return nil
}

// solved reports whether an outcome is the one wanted.
func (c *Case) solved(o Outcome) bool { return o == Right || c.Kind == Unanswerable && o == Declined }

func measure(method Method, all []Result) Figures {
	name, graded := method.Name, where(all, func(r Result) bool { return r.graded() })
	right := func(r Result) bool { return r.solved(r.by(name).Outcome) }
	declined := func(r Result) bool { return r.by(name).Outcome == Declined }
	cost := func(of func(ensemble.Usage) float64) Estimate {
		e := mean(all, func(r Result) float64 { return of(r.by(name).Usage) })
		e.Low = max(0, e.Low)
		return e
	}
	f := Figures{
		Method: name, About: method.About,
		Right: share(graded, right), Declined: share(all, declined),
		RightWhenAnswered: share(where(graded, func(r Result) bool { return !declined(r) && r.by(name).Outcome != Faulted }), right),
		JuryLead:          lead(graded, JuryMethod, name, func(r Result, a *Attempt) bool { return r.solved(a.Outcome) }),
		Similarity:        mean(all, func(r Result) float64 { return r.by(name).similarity() }),
		Calls:             cost(func(u ensemble.Usage) float64 { return float64(u.Calls) }),
		Tokens:            cost(func(u ensemble.Usage) float64 { return float64(u.Prompt + u.Completion) }),
		Uncached:          cost(func(u ensemble.Usage) float64 { return float64(u.Prompt - u.Cached + u.Completion) }),
		Seconds:           cost(func(u ensemble.Usage) float64 { return u.Time.Seconds() }),
		Invented:          map[string]Estimate{}, Groups: map[string]map[Outcome]int{},
	}
	for _, kind := range append(inventions, "any") {
		e := mean(all, func(r Result) float64 { return r.by(name).invented(kind) })
		e.Low = max(0, e.Low)
		f.Invented[kind] = e
	}
	for _, r := range where(all, func(r Result) bool { return r.Group != "" }) {
		if f.Groups[r.Group] == nil {
			f.Groups[r.Group] = map[Outcome]int{}
		}
		f.Groups[r.Group][r.by(name).Outcome]++
	}
	if method.curve {
		f.addCurve(where(graded, func(r Result) bool { return len(r.Gold) > 0 && r.Kind != Failure }))
	}
	return f
}

// lead estimates how much more often test holds for one method than for another, case by case.
func lead(results []Result, ahead, behind string, test func(Result, *Attempt) bool) Estimate {
	if len(results) == 0 || ahead == behind || results[0].by(ahead) == nil || results[0].by(behind) == nil {
		return Estimate{}
	}
	only := func(one, other string) int {
		return len(where(results, func(r Result) bool { return test(r, r.by(one)) && !test(r, r.by(other)) }))
	}
	return difference(only(ahead, behind), only(behind, ahead), len(results))
}

func (f *Figures) addCurve(results []Result) {
	var seats []Candidate
	for _, r := range results {
		if agents := r.by(f.Method).Agents; len(agents) > len(seats) {
			seats = agents
		}
	}
	for k, seat := range seats {
		solves := func(r Result) bool { return r.by(f.Method).rightAmong(k, k+1) > 0 }
		f.Pass = append(f.Pass, share(results, func(r Result) bool { return r.by(f.Method).rightAmong(0, k+1) > 0 }))
		alone := where(results, func(r Result) bool { return solves(r) && r.by(f.Method).rightAmong(0, len(seats)) == 1 })
		f.Skills = append(f.Skills, SkillFigures{seat.Skill, share(results, solves), len(alone)})
	}
	f.PassLead = lead(results, f.Method, sampledMethod, func(_ Result, a *Attempt) bool { return a.rightAmong(0, len(seats)) > 0 })
}

func (a *Attempt) rightAmong(from, to int) int {
	agents := a.Agents[min(from, len(a.Agents)):min(to, len(a.Agents))]
	return len(where(agents, func(c Candidate) bool { return c.Outcome == Right }))
}

// invented is the number of drafts that named an unknown thing of that kind, per agent.
func (a *Attempt) invented(kind string) float64 {
	n := 0.0
	for _, agent := range a.Agents {
		for _, d := range agent.drafts {
			n += indicator(d.Fault != nil && d.Fault.Unknown != "" && (kind == "any" || d.Fault.Unknown == kind))
		}
	}
	return n / float64(len(a.Agents))
}

// similarity is the mean, over pairs of agents, of the Jaccard index of the
// pairs of adjacent tokens in all the SQL that each wrote. It is NaN for one agent.
func (a *Attempt) similarity() float64 {
	var sum, pairs float64
	var earlier []map[[2]string]bool
	for _, agent := range a.Agents {
		own := map[[2]string]bool{{}: true}
		for _, d := range agent.drafts {
			previous := ""
			for _, t := range sqltext.Lex(d.SQL) {
				own[[2]string{previous, t.Key()}], previous = true, t.Key()
			}
		}
		for _, other := range earlier {
			shared := 0.0
			for pair := range own {
				shared += indicator(other[pair])
			}
			sum, pairs = sum+shared/(float64(len(own)+len(other))-shared), pairs+1
		}
		earlier = append(earlier, own)
	}
	return sum / pairs
}
