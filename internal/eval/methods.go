package eval

import (
	"pgjury/ensemble"
	"pgjury/skills"
)

// A Method is a way to answer: the jury that clients get, or a baseline.
type Method struct {
	Name, About string
	adjust      func(*ensemble.Jury)
	curve       bool // all K agents finish, so that Pass@k is known
}

// The names of the methods that are treated apart.
const (
	JuryMethod    = "jury"
	LearnedMethod = "learned"
	sampledMethod = "sampled"
)

// Methods lists them in the order in which they run. The first pays for
// reading the schema into the model's prefix cache, so that is ours.
var Methods = []Method{
	{JuryMethod, "what clients get", func(*ensemble.Jury) {}, false},
	{LearnedMethod, "the jury's skills, all heard, every pair judged", func(j *ensemble.Jury) { j.Procedure = ensemble.Tournament }, true},
	{"seeds", "the seed skills, all heard, every pair judged", func(j *ensemble.Jury) {
		j.Skills, j.Procedure = skills.Seeds(), ensemble.Tournament
	}, true},
	{sampledMethod, "the first seed skill K times, and a vote", func(j *ensemble.Jury) {
		j.Skills, j.Procedure = skills.Seeds()[:1], ensemble.Plurality
	}, true},
	{"agent", "one agent with the first seed skill", alone(skills.Seeds()[0], 0, ensemble.Plurality), false},
	{"call", "one call: no skill, no mending, no second turn", alone(skills.Skill{Name: "(none)"}, 0, ensemble.Unaided), false},
}

func alone(skill skills.Skill, seat int, procedure ensemble.Procedure) func(*ensemble.Jury) {
	return func(j *ensemble.Jury) {
		j.Skills, j.K, j.Seat, j.Procedure = []skills.Skill{skill}, 1, seat, procedure
	}
}
