//go:build compat

package compat

import (
	"context"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"pgjury/ensemble"
	"pgjury/internal/llm/llmtest"
)

// TestLimitsUnderAMemoryCap goes past each limit that docs/operating.md states for clients and models.
func TestLimitsUnderAMemoryCap(t *testing.T) {
	t.Parallel()
	replies := map[string]string{
		"huge":   strings.Repeat("x", 9<<20),
		"long":   "SELECT n FROM numbers WHERE n IN (" + strings.Repeat("1,", 1<<20) + "1)",
		"deep":   "SELECT " + strings.Repeat("(", 50_000) + "n" + strings.Repeat(")", 50_000) + " FROM numbers",
		"chain":  "SELECT n" + strings.Repeat("+1", 30_000) + " FROM numbers",
		"wide":   "SELECT repeat('x', 70000000) FROM people",
		"many":   "SELECT repeat('x', 1000) FROM people, generate_series(1, 400000)",
		"broken": "SELECT " + strings.Repeat("missing, ", 10_000) + "1 FROM numbers",
	}
	asked := regexp.MustCompile(`Question: (\w+)\d*$`)
	model := llmtest.New(t, func(_ context.Context, req ensemble.Request) string {
		return replies[asked.FindStringSubmatch(req.Messages[len(req.Messages)-1].Content)[1]]
	})
	pg := startPostgres(t, "15", "")
	r := startReplica(t, []string{"prlimit", "--data=" + fmt.Sprint(768<<20)}, pg, model.URL, "--store", "none", "--rate", "10", "--max-tokens", "0", "--k", "1")
	conn := dial(t, loginURL(r.address, pg.newDatabase(t, schema)))
	for _, test := range [][2]string{
		{"select length('" + strings.Repeat("x", 100<<20) + "')", "104857600"}, // relayed, with no limit
		{"nl: " + strings.Repeat("why ", 1<<20), "error 54000"},
		{"select nmae from people where id in (" + strings.Repeat("1,", 5000) + "7)", "error 42703"},
		{"select " + strings.Repeat("(", 3000) + "nmae" + strings.Repeat(")", 3000) + " from people", "error 42703"},
		{"nl: huge", "error 58000"},
		{"nl: long", "error P0002"},
		{"nl: deep", "error P0002"},
		{"nl: chain", "error P0002"},
		{"nl: broken", "error P0002"},
		{"nl: wide", "error P0002"},
		{"nl-sql: many", "SELECT repeat"},
	} {
		t.Logf("%.40s", test[0])
		expect(t, firstCell(conn, test[0]), test[1])
	}
	got := ""
	for n := 0; n < 100 && got != "error 53400"; n++ {
		got = firstCell(conn, fmt.Sprint("nl: another", n))
	}
	expect(t, got+", "+firstCell(conn, "select 1"), "error 53400, 1")
}
