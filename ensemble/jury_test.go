package ensemble

import (
	"context"
	"errors"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"pgjury/skills"
)

var (
	a, b, c, d = rows("a"), rows("b"), rows("c"), rows("d")
	bad        = rows("bad")
	write      = fenced("DELETE FROM t")
	refusal    = "UNANSWERABLE: no prices"
)

func TestVote(t *testing.T) {
	sorted := func(letters string) string { return rows(letters + " ORDER BY 1") }
	for name, test := range map[string]struct {
		replies       []string
		judge         func(a, b string) string
		sql           string
		votes, judged int
	}{
		"a majority needs no judge":         {[]string{b, a, a}, prefers("SELECT b"), "SELECT a", 2, 0},
		"nor does a lead of two":            {[]string{b, c, a, a, d, a}, prefers("SELECT b"), "SELECT a", 3, 0},
		"the result counts, not the text":   {[]string{b, rows("xy"), rows("yx alias")}, nil, "SELECT xy", 2, 0},
		"a needless sort splits nothing":    {[]string{b, rows("yx"), sorted("xy")}, nil, "SELECT xy ORDER BY 1", 2, 0},
		"opposite sorts are rivals":         {[]string{sorted("yx"), sorted("xy"), sorted("xy")}, nil, "SELECT xy ORDER BY 1", 2, 0},
		"no rows can be the answer":         {[]string{b, rows("_"), rows("_")}, nil, "SELECT _", 2, 0},
		"the judge breaks a tie":            {[]string{a, a, b, b, c}, prefers("SELECT b"), "SELECT b", 2, 2},
		"the judge overturns a thin lead":   {[]string{a, b, a, a, b, c}, prefers("SELECT b"), "SELECT b", 2, 2},
		"a biased judge leaves it to votes": {[]string{b, b, a, a, a, c}, nil, "SELECT a", 3, 2},
		"a few refusals are outvoted":       {[]string{refusal, write, a, a, a}, nil, "SELECT a", 3, 0},
		"the others outvote an outage":      {[]string{outage, outage, a, a, a}, nil, "SELECT a", 3, 0},
	} {
		t.Run(name, func(t *testing.T) {
			s := each(test.replies...)
			s.judge = test.judge
			v, err := decide(t, s)
			if err != nil || v.SQL != test.sql || v.Votes != test.votes || s.judged != test.judged {
				t.Errorf("got %q, %d votes, %d judge calls, %v; want %q, %d, %d", v.SQL, v.Votes, s.judged, err, test.sql, test.votes, test.judged)
			}
		})
	}
}

func TestOnlyAMajorityWinsWhenOneIsRequired(t *testing.T) {
	for wins, replies := range map[bool][]string{true: {a, a, a, b, hang}, false: {a, a, b, c, d, bad, bad, hang}} {
		s := each(replies...)
		v, err := Jury{Model: s, K: len(replies), Procedure: Majority}.Decide(t.Context(), &fakeDB{}, question)
		if (err == nil) != wins || s.judged > 0 {
			t.Errorf("got %q, %v after %d judge calls", v.Summary, err, s.judged)
		}
	}
}

func TestNoAnswer(t *testing.T) {
	for name, test := range map[string]struct {
		replies []string
		kind    NoAnswerKind
		reason  string
		want    []Candidate
	}{
		"nothing runs":     {[]string{bad, bad}, NothingRan, "runs", []Candidate{{"SELECT bad", 0, "no column bad"}}},
		"most decline":     {[]string{refusal, refusal, bad, "Hm."}, Unanswerable, "no prices", nil},
		"a tie stays tied": {[]string{a, a, b, b}, NoClearWinner, "agree", []Candidate{{"SELECT a", 2, ""}, {"SELECT b", 2, ""}}},
		"a lone survivor":  {[]string{bad, bad, a, bad, bad}, NoClearWinner, "agree", nil},
		"no two agree":     {[]string{a, b, c, d, bad}, NoClearWinner, "agree", nil},
		"as many decline":  {[]string{a, refusal}, NoClearWinner, "agree", []Candidate{{"SELECT a", 1, ""}}},
		"writes lead":      {[]string{a, write}, AsksForWrite, "change data", []Candidate{{"DELETE FROM t", 1, "it writes"}, {"SELECT a", 1, ""}}},
	} {
		t.Run(name, func(t *testing.T) {
			v, err := decide(t, each(test.replies...))
			none := wantNoAnswer(t, err, test.kind)
			if !strings.Contains(none.Reason, test.reason) || test.want != nil && !slices.Equal(none.Candidates, test.want) {
				t.Errorf("got %q with %v", none.Reason, none.Candidates)
			}
			if v.SQL != "" || len(v.Agents) != len(test.replies) {
				t.Errorf("got verdict %+v", v)
			}
		})
	}
}

func TestOutageIsTheModelsError(t *testing.T) {
	judgeDown := each(a, a, b, b)
	judgeDown.judge = func(_, _ string) string { return outage }
	for _, s := range []*script{each(outage, outage), each(a, outage, outage), each(bad, bad, outage), judgeDown} {
		if _, err := decide(t, s); !errors.Is(err, errOutage) {
			t.Errorf("%q: got %v", s.agents, err)
		}
	}
}

func TestDatabaseFailureEndsTheRun(t *testing.T) {
	if _, err := decide(t, each(hang, rows("lost"), hang)); !errors.Is(err, errLost) {
		t.Errorf("got %v", err)
	}
}

func TestAgentsAreCalledOnlyWhileTheVoteIsOpen(t *testing.T) {
	for summary, s := range map[string]*script{
		"3 of 8 agents agree, 5 not needed":             each(a, a, a, hang, hang, hang, hang, hang),
		"3 of 8 agents agree, 1 failed, 4 not needed":   each(a, bad, a, a, hang, hang, hang, hang),
		"4 of 8 agents agree, 1 differed, 3 not needed": each(a, b, a, a, a, hang, hang, hang),
	} {
		for _, serial := range []bool{false, true} {
			var lines []string
			db, before := &fakeDB{}, len(s.requests)
			v, err := Jury{Model: s, Serial: serial, Progress: func(line string) { lines = append(lines, line) }}.Decide(t.Context(), db, question)
			if err != nil || v.Summary != summary || v.Usage.Calls != len(s.requests)-before {
				t.Errorf("got %q, %+v after %d requests, %v", v.Summary, v.Usage, len(s.requests)-before, err)
			}
			if len(db.tried) > 2 || len(lines) != 8-count(v.Agents, Stopped) {
				t.Errorf("got queries %q and progress %q", db.tried, lines)
			}
		}
	}
}

func TestUnaidedAgentHasOneTurnAndNoMending(t *testing.T) {
	for _, first := range []string{bad, rows("slip")} {
		v, err := Jury{Model: &script{agents: [][]string{{first, a}}}, K: 1, Procedure: Unaided}.Decide(t.Context(), &fakeDB{}, question)
		if _ = wantNoAnswer(t, err, NothingRan); v.Usage.Calls != 1 || v.Agents[0].Drafts[0].Fault == nil {
			t.Errorf("got %+v", v)
		}
	}
}

func TestSeatRepeatsAMembersRequest(t *testing.T) {
	whole, one := each(a, a, a), each(a, a, a)
	_, _ = Jury{Model: whole, K: 3, Procedure: Plurality, Serial: true}.Decide(t.Context(), &fakeDB{}, question)
	_, _ = Jury{Model: one, K: 1, Seat: 2, Skills: skills.Seeds()[2:]}.Decide(t.Context(), &fakeDB{}, question)
	if !reflect.DeepEqual(one.requests[0], whole.requests[2]) {
		t.Errorf("got %+v, want %+v", one.requests[0], whole.requests[2])
	}
}

func TestTournamentJudgesEveryPairAndIgnoresVotes(t *testing.T) {
	s := each(a, a, a, a, a, b, c, bad)
	s.judge = prefers("SELECT c")
	v, err := Jury{Model: s, Procedure: Tournament}.Decide(t.Context(), &fakeDB{}, question)
	if err != nil || v.SQL != "SELECT c" || s.judged != 6 || v.Agents[6].Wins != 4 || v.Usage.Completion != 9+6 {
		t.Errorf("got %+v after %d judge calls, %v", v, s.judged, err)
	}
}

func TestDeadline(t *testing.T) {
	for _, test := range []struct {
		replies []string
		sql     string
	}{
		{[]string{a, a, hang, hang, hang}, "SELECT a"},
		{[]string{a, hang, hang}, ""},
		{[]string{a, b, a, hang, hang}, ""},
		{[]string{write, write, hang, hang, hang}, ""},
	} {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			v, err := Jury{Model: each(test.replies...), K: len(test.replies)}.Decide(ctx, &fakeDB{}, question)
			answered := test.sql != ""
			if v.SQL != test.sql || errors.Is(err, context.DeadlineExceeded) == answered || strings.Contains(v.Summary, "time ran out") != answered {
				t.Errorf("%q: got %q, %q, %v", test.replies, v.SQL, v.Summary, err)
			}
		})
	}
}

func TestCancelGivesNoAnswer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		go func() { synctest.Wait(); cancel() }()
		v, err := Jury{Model: each(a, a, hang, hang, hang), K: 5}.Decide(ctx, &fakeDB{}, question)
		if !errors.Is(err, context.Canceled) || v.SQL != "" || v.Agents[4].Outcome != Stopped {
			t.Errorf("got %+v, %v", v, err)
		}
	})
}

func TestSkillsStartOverWithOtherSeeds(t *testing.T) {
	jury := Jury{Model: each(a, a, b), K: 3, Procedure: Plurality, Skills: []skills.Skill{{Name: "x", Text: "Be brief."}, {Name: "y", Text: "Be bold."}}}
	v, err := jury.Decide(t.Context(), &fakeDB{}, question)
	if third := v.Agents[2]; err != nil || third.Skill != "x" || third.SQL != "SELECT b" {
		t.Errorf("got %+v, %v", third, err)
	}
}

func BenchmarkDecide(bench *testing.B) {
	task := Task{Schema: strings.Repeat(exampleSchema, 60), Question: "how many?"} // about 3,000 tokens
	for bench.Loop() {
		if _, err := (Jury{Model: each(a, a, a, a, a, a, a, a)}).Decide(bench.Context(), &fakeDB{}, task); err != nil {
			bench.Fatal(err)
		}
	}
}
