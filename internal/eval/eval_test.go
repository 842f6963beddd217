package eval

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"strings"
	"testing"
	"time"

	"pgjury/ensemble"
	"pgjury/internal/nl"
	"pgjury/internal/pgtest"
	"pgjury/internal/proxytest"
	"pgjury/skills"
)

func TestMain(m *testing.M) { pgtest.MainNoLeaks(m) }

// script is a model that replies with SQL, given the last message and the agent's seat from 1.
type script func(prompt string, seat int) string

func (s script) Complete(_ context.Context, req ensemble.Request) (ensemble.Reply, error) {
	prompt := req.Messages[len(req.Messages)-1].Content
	reply := ensemble.Reply{Text: "A", Usage: ensemble.Usage{Prompt: 9, Cached: 5, Completion: 1, Calls: 1, Time: time.Second}}
	if req.Seed == 0 {
		return reply, nil
	}
	if reply.Text = s(prompt, req.Seed); reply.Text == "" {
		return reply, errors.New("the model is down")
	}
	return reply, nil
}

func newBench(t *testing.T, model script) (*Bench, *pgtest.DB) {
	db := pgtest.NewDB(t, `create table pets(id int primary key, name text, age int); insert into pets values (1,'Rex',3), (2,'Tom',4), (3,'Rex',9)`)
	bench, err := NewBench(db.URL(), nl.Config{
		Model: model, Defaults: nl.Settings{K: 4, Timeout: time.Minute, Cache: true, Repair: "safe", RepairTimeout: time.Minute},
		MaxK: 4, MaxTimeout: time.Hour, Log: slog.New(slog.DiscardHandler),
	})
	proxytest.Check(t, err)
	t.Cleanup(func() { proxytest.Check(t, bench.Close()) })
	return bench, db
}

func run(t *testing.T, bench *Bench, methods []Method, text string) ([]Result, error) {
	cases, err := parse("cases", text)
	proxytest.Check(t, err)
	return bench.Run(t.Context(), cases, methods, 2, func(Result) {})
}

func TestFigures(t *testing.T) {
	bench, _ := newBench(t, func(prompt string, seat int) string {
		switch {
		case strings.Contains(prompt, "weather"):
			return "UNANSWERABLE: no weather"
		case strings.Contains(prompt, "oldest") && strings.Contains(prompt, skills.Seeds()[2].Text):
			return "SELECT max(age) FROM pets"
		case strings.Contains(prompt, "oldest"):
			return "SELECT min(age) FROM pets"
		case seat == 1:
			return "SELECT count(*) FROM pet"
		}
		return "SELECT count(id) FROM pets"
	})
	results, err := run(t, bench, Methods, `
		{"question": "How many?\n*/ 'pets'; DROP TABLE pets", "gold": "SELECT 3"}
		{"question": "The <b>oldest?", "gold": ["SELECT 8", "SELECT 9.0"]}
		{"question": "The weather?"}
		{"broken": "SELECT nmae FROM pets", "gold": "SELECT name FROM pets"}`)
	proxytest.Check(t, err)
	report := NewReport(Setting{}, Methods, results)
	by := map[string]Figures{}
	for _, f := range report.Sections[0].Methods {
		by[f.Method] = f
	}
	for name, test := range map[string]struct{ got, want float64 }{
		"right":          {by["jury"].Right.Value, 0.5},
		"plain call":     {by["call"].Declined.Value, 0.5},
		"lead":           {by["call"].JuryLead.Value, 0.5},
		"Pass@2":         {by["seeds"].Pass[1].Value, 0.5},
		"Pass@3":         {by["seeds"].Pass[2].Value, 1},
		"Pass lead":      {by["seeds"].PassLead.Value, 0.5},
		"alone":          {float64(by["seeds"].Skills[2].Alone), 1},
		"invented":       {by["sampled"].Invented["table"].Value, 1.0 / 8},
		"calls":          {by["jury"].Calls.Value, (3 + 4) / 2.0},
		"judged calls":   {by["seeds"].Seconds.Value, (4 + 6) / 2.0},
		"uncached":       {by["agent"].Uncached.Value, 5},
		"unanswerable":   {report.Sections[1].Methods[0].Right.Value, 1},
		"rule's repair":  {report.Sections[2].Methods[0].Right.Value, 1},
		"alike in words": {results[1].by("sampled").similarity(), 1},
	} {
		if test.got != test.want {
			t.Errorf("%s: got %v, want %v", name, test.got, test.want)
		}
	}
	var page strings.Builder
	proxytest.Check(t, report.WriteHTML(&page))
	if html := page.String(); !strings.Contains(html, "The &lt;b&gt;oldest?") || !strings.Contains(html, "max(age)") || !strings.Contains(html, "<polyline") {
		t.Error("the page lacks the escaped question, a candidate or a curve")
	}
}

func TestGrading(t *testing.T) {
	bench, _ := newBench(t, nil)
	for _, test := range []struct {
		c    Case
		sql  string
		want Outcome
	}{
		{Case{Gold: []string{"SELECT name, age FROM pets"}}, "SELECT age::numeric(4,2), name FROM pets ORDER BY 1 DESC", Right},
		{Case{Gold: []string{"SELECT age FROM pets ORDER BY 1"}, Ordered: true}, "SELECT age FROM pets ORDER BY 1 DESC", Wrong},
		{Case{Gold: []string{"SELECT name FROM pets"}}, "SELECT DISTINCT name FROM pets", Wrong},
		{Case{Gold: []string{"SELECT name FROM pets"}, AsSet: true}, "SELECT DISTINCT name FROM pets", Right},
		{Case{Gold: []string{"SELECT 1, 2"}, AsSet: true}, "SELECT 2, 1", Wrong},
		{Case{Gold: []string{"SELECT avg(age) FROM pets"}}, "SELECT avg(age::real)::real FROM pets", Right},
		{Case{Gold: []string{"SELECT 12345678"}}, "SELECT 12345679", Wrong},
		{Case{Gold: []string{"SELECT 1234567.89"}}, "SELECT 1234571.12", Wrong},
		{Case{Gold: []string{"SELECT 16777217"}}, "SELECT 16777217.000001", Right},
		{Case{Gold: []string{"SELECT date '2020-01-02'"}}, "SELECT timestamptz '2020-01-02'", Right},
		{Case{Gold: []string{"SELECT NULL"}}, "SELECT ''", Wrong},
		{Case{Gold: []string{"SELECT NULL"}, AsSet: true}, "SELECT ''", Wrong},
	} {
		proxytest.Check(t, bench.withGrader(t.Context(), &test.c, func(g *grader) error {
			got, err := g.gradeSQL(t.Context(), test.sql)
			if got != test.want {
				t.Errorf("%s against %s: got %s", test.sql, test.c.Gold, got)
			}
			return err
		}))
	}
}

func TestSetUpRunsOnlyInACopy(t *testing.T) {
	bench, db := newBench(t, func(string, int) string { return "SELECT name FROM pets WHERE age > 7300001" })
	const record = `{"instance_id": 1, "query": "The other way.", "issue_sql": ["SELECT name FROM pets WHERE age < 5"], "preprocess_sql": [%q], "sol_sql": ["SELECT 'Kit'"]}`
	results, err := run(t, bench, Methods[:1], fmt.Sprintf(record, "UPDATE pets SET name = 'Kit'"))
	proxytest.Check(t, err)
	var predictions strings.Builder
	proxytest.Check(t, WritePredictions(&predictions, results, JuryMethod))
	if a := results[0].Attempts[0]; a.Outcome != Right || a.Agents[0].Outcome != Right || !strings.Contains(predictions.String(), `age \u003e 5"],"preprocess_sql"`) {
		t.Errorf("got %+v and %s", a, &predictions)
	}
	if _, err := run(t, bench, Methods[:1], fmt.Sprintf(record, "DROP TABLE nothing")); err == nil || !strings.Contains(err.Error(), "cases:1: the set-up SQL failed") {
		t.Errorf("got %v", err)
	}
	var left int
	const leftovers = `select (select count(*) from pets where name = 'Kit') + (select count(*) from pg_database where datname like 'pgjury%')`
	if err := db.Connect(t).QueryRow(t.Context(), leftovers).Scan(&left); err != nil || left != 0 {
		t.Errorf("%d changed rows or copies are left, %v", left, err)
	}
}

func TestAnOutageIsNotAScore(t *testing.T) {
	bench, _ := newBench(t, func(string, int) string { return "" })
	if _, err := run(t, bench, Methods, `{"question": "The weather?"}`); err == nil || !strings.Contains(err.Error(), "the model is down") {
		t.Errorf("got %v", err)
	}
}

func TestATimeoutIsNotADecline(t *testing.T) {
	bench, _ := newBench(t, func(string, int) string { time.Sleep(300 * time.Millisecond); return "UNANSWERABLE: no" })
	bench.login.RuntimeParams["nl.timeout"] = "200ms"
	results, err := run(t, bench, Methods[:1], `{"question": "The weather?"}`)
	if a := results[0].Attempts[0]; err == nil || a.Outcome != Faulted {
		t.Errorf("got %+v, %v", a, err)
	}
}

func TestAFailingQueryMustFail(t *testing.T) {
	bench, db := newBench(t, nil)
	_, err := run(t, bench, Methods, `{"broken": "SELECT lo_create(4242)", "gold": "SELECT 4242"}`)
	if kept, _ := db.Connect(t).Exec(t.Context(), "select from pg_largeobject_metadata"); kept.RowsAffected() != 0 {
		t.Errorf("it wrote, and then %v", err)
	}
	if _, err := run(t, bench, Methods, `{"broken": "SELECT 1", "gold": "SELECT 1"}`); err == nil || !strings.Contains(err.Error(), "does not fail") {
		t.Errorf("got %v", err)
	}
}

func TestTracesHoldNoNameOrValue(t *testing.T) {
	bench, _ := newBench(t, func(string, int) string { return "SELECT pets.colour FROM pets WHERE age = 44 LIMIT 1" })
	course := Course{Bench: bench, Jobs: 1, Done: func(Result) {}, Cases: []Case{{Text: "Q?", Gold: []string{"SELECT max(age) FROM public.pets AS p WHERE p.name = 'Rex'"}}}}
	traces, err := course.Try(t.Context(), skills.Seeds()[0], 0, []int{0})
	proxytest.Check(t, err)
	const want = "{SELECT t1.c1 FROM t1 WHERE c2 = n LIMIT 1 no such column} SELECT max(c1) FROM t1.t2 AS t3 WHERE t3.c2 = 'v'"
	if got := fmt.Sprint(traces[0].Steps[0], " ", traces[0].Gold); got != want || !strings.Contains(fmt.Sprint(traces[0].Names), "pets Rex") {
		t.Errorf("got %s, hiding %q", got, traces[0].Names)
	}
}

func TestWilsonInterval(t *testing.T) { // Newcombe 1998, table II
	for _, test := range []struct{ hits, n, low, high float64 }{{81, 263, 0.2553, 0.3662}, {0, 20, 0, 0.1611}, {1, 29, 0.0061, 0.1718}} {
		seen := 0.0
		got := share(make([]bool, int(test.n)), func(bool) bool { seen++; return seen <= test.hits })
		if math.Abs(got.Low-test.low) > 1e-4 || math.Abs(got.High-test.high) > 1e-4 {
			t.Errorf("%v: got %+v", test, got)
		}
	}
}
