package bench

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"
)

// BenchmarkAccuracy puts questions to the proxy.
func BenchmarkAccuracy(b *testing.B) {
	outcomes, costs, asked := map[string]float64{"right": 0, "wrong": 0, "unanswered": 0}, map[string]float64{}, 0.0
	eachCase(b, "ask.jsonl", func(a *attempt) {
		start := time.Now()
		answer := a.query("nl: " + a.Question + " " + a.Evidence)
		took, outcome := time.Since(start).Seconds(), a.judge(answer)
		asked++
		outcomes[outcome]++
		costs["s"] += took

		var agents strings.Builder // r is right, w is wrong, and . has no result
		for _, agent := range a.query("show nl.last").Rows {
			sql, group, tokens, cached := string(agent[1]), string(agent[3]), string(agent[5]), string(agent[6])
			costs["tokens"] += number(b, tokens, "")
			costs["cached-tokens"] += number(b, cached, "")
			if group == "" {
				agents.WriteString(" .")
			} else {
				agents.WriteString(" " + a.judge(a.query(sql))[:1] + group)
			}
		}
		fmt.Printf("%-22s %-10s %5.1f s %s\n", a.ID, outcome, took, agents.String())
	})
	for outcome, n := range outcomes {
		b.ReportMetric(n, outcome)
	}
	for unit, total := range costs {
		b.ReportMetric(total/asked, unit+"/question")
	}
}

// BenchmarkMending sends failing queries through the proxy, and prints a Markdown table of the outcomes by cause.
func BenchmarkMending(b *testing.B) {
	const all, proven = "all", "all with a proven answer"
	counts := map[string]map[string]int{}
	eachCase(b, "repair.jsonl", func(a *attempt) {
		if len(counts) == 0 { // a question waits for the model to load, where a repair would do without it
			_ = a.conn.Exec(b.Context(), "set nl.k = 1; /* nl: what is the date? */").Close()
			check(b, a.query("reset nl.k").Err)
		}
		start := time.Now()
		result := a.query(a.Broken)
		took, outcome := time.Since(start).Seconds(), a.judge(result)
		fmt.Printf("%-32s %-10s %6.3f s %s\n", a.ID, outcome, took, a.Cause)
		rows := []string{a.Cause, all}
		if a.Confirmed || a.PortMatches {
			rows = append(rows, proven)
		}
		for _, row := range rows {
			if counts[row] == nil {
				counts[row] = map[string]int{}
			}
			counts[row][outcome]++
			counts[row][all]++
		}
	})
	fmt.Println("\n| cause | cases | right | wrong | error kept |\n| --- | ---: | ---: | ---: | ---: |")
	rows := slices.Sorted(maps.Keys(counts))
	slices.SortStableFunc(rows, func(a, b string) int { return counts[b][all] - counts[a][all] })
	for _, row := range rows {
		n := counts[row]
		fmt.Printf("| %s | %d | %d | %d | %d |\n", row, n[all], n["right"], n["wrong"], n["unanswered"])
	}
}
