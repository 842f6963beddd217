package bench

import (
	"cmp"
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"pgjury/internal/pgtemp"
)

var (
	cases     = flag.String("cases", "", "a directory with ask.jsonl and databases/NAME.sql")
	split     = flag.String("split", "train", "the cases to draw from")
	questions = flag.Int("questions", 30, "how many to draw")
	seed      = flag.Uint64("seed", 1, "of the draw")
)

// askCase is a line of ask.jsonl. Matching the rows of any Gold query is right.
type askCase struct {
	ID, DB, Split      string
	Question, Evidence string
	Gold               []string
	Ordered            bool
}

// BenchmarkAccuracy puts questions to a running pgjury, which takes its model from the environment.
func BenchmarkAccuracy(b *testing.B) {
	if *cases == "" {
		b.Skip("it needs -cases")
	}
	postgres, err := pgtemp.Start(b.Context(), pgtemp.Options{})
	check(b, err)
	b.Cleanup(func() { check(b, postgres.Stop()) })
	proxy := target{port: freePort(b)}
	address := "127.0.0.1:" + strconv.Itoa(proxy.port)
	launch(b, proxy, exec.Command("pgjury", "serve", "--backend", "postgres://"+postgres.Addr, "--listen", address))

	totals := map[string]float64{"right": 0, "wrong": 0, "unanswered": 0}
	drawn := draw(b)
	for i, c := range drawn {
		if i == 0 || c.DB != drawn[i-1].DB {
			run(b, "psql", "-X", postgres.URL("postgres"), "-c", "create database "+c.DB)
			run(b, "psql", "-X", postgres.URL(c.DB), "-v", "ON_ERROR_STOP=1", "-f", filepath.Join(*cases, "databases", c.DB+".sql"))
		}
		ask(b, "postgres://postgres@"+address+"/"+c.DB, c, func(unit string, n float64) { totals[unit] += n })
	}
	b.ReportMetric(0, "ns/op")
	for unit, total := range totals {
		if strings.HasSuffix(unit, "/question") {
			total /= float64(len(drawn))
		}
		b.ReportMetric(total, unit)
	}
}

// draw returns its cases in the order of their databases, which keeps a schema in the prefix cache.
func draw(b *testing.B) (all []askCase) {
	file, err := os.ReadFile(filepath.Join(*cases, "ask.jsonl"))
	check(b, err)
	for line := range strings.Lines(string(file)) {
		var c askCase
		if check(b, json.Unmarshal([]byte(line), &c)); c.Split == *split {
			all = append(all, c)
		}
	}
	rand.New(rand.NewPCG(*seed, 0)).Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] })
	all = all[:min(len(all), *questions)]
	slices.SortStableFunc(all, func(a, b askCase) int { return cmp.Compare(a.DB, b.DB) })
	return all
}

func ask(b *testing.B, url string, c askCase, count func(unit string, n float64)) {
	conn, err := pgconn.Connect(b.Context(), url)
	check(b, err)
	defer conn.Close(b.Context())
	query := func(sql string) *pgconn.Result { return conn.ExecParams(b.Context(), sql, nil, nil, nil, nil).Read() }
	isRight := func(got *pgconn.Result) bool {
		return got.Err == nil && slices.ContainsFunc(c.Gold, func(gold string) bool {
			return slices.Equal(comparableRows(got, c.Ordered), comparableRows(query(gold), c.Ordered))
		})
	}
	start := time.Now()
	answer := query("nl: " + c.Question + " " + c.Evidence)
	took, outcome := time.Since(start).Seconds(), "wrong"
	if answer.Err != nil {
		outcome = "unanswered"
	} else if isRight(answer) {
		outcome = "right"
	}
	count(outcome, 1)
	count("s/question", took)

	var agents strings.Builder // + is right, - is wrong, and . has no result
	for _, agent := range query("show nl.last").Rows {
		sql, group, tokens, cached := string(agent[1]), string(agent[3]), string(agent[5]), string(agent[6])
		count("tokens/question", number(b, tokens, ""))
		count("cached-tokens/question", number(b, cached, ""))
		switch {
		case group == "":
			agents.WriteString(" .")
		case isRight(query(sql)):
			agents.WriteString(" +" + group)
		default:
			agents.WriteString(" -" + group)
		}
	}
	fmt.Printf("%-22s %-10s %5.1f s %s\n", c.ID, outcome, took, agents.String())
}

// comparableRows ignores the names and order of columns, and a number's digits after the sixth.
func comparableRows(result *pgconn.Result, ordered bool) (rows []string) {
	for _, row := range result.Rows {
		cells := make([]string, len(row))
		for i, value := range row {
			cells[i] = fmt.Sprintf("%t%q", value == nil, value)
			if n, err := strconv.ParseFloat(string(value), 64); err == nil {
				cells[i] = fmt.Sprintf("%.6g", n)
			}
		}
		slices.Sort(cells)
		rows = append(rows, strings.Join(cells, " "))
	}
	if !ordered {
		slices.Sort(rows)
	}
	return rows
}
