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
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"pgjury/internal/pgtemp"
)

var (
	cases = flag.String("cases", "", "a directory with ask.jsonl, repair.jsonl and databases/NAME.sql")
	split = flag.String("split", "train", "the cases to draw from")
	drawn = flag.Int("draw", 30, "how many to draw")
	seed  = flag.Uint64("seed", 1, "of the draw")
)

// testCase is a line of a case file. Matching the rows of any Gold query is right.
type testCase struct {
	ID, DB, Split      string
	Question, Evidence string
	Gold               []string
	Ordered            bool

	Broken, Cause string
	Confirmed     bool // these two prove that Broken means what Gold does
	PortMatches   bool `json:"port_matches"`
	NeedsQuestion bool `json:"needs_question"`
}

// eachCase calls try with a connection through a running pgjury, which takes its flags from the environment.
func eachCase(b *testing.B, file string, try func(*attempt)) {
	if *cases == "" {
		b.Skip("it needs -cases")
	}
	postgres, err := pgtemp.Start(b.Context(), pgtemp.Options{Settings: map[string]string{"timezone": "UTC"}})
	check(b, err)
	b.Cleanup(func() { check(b, postgres.Stop()) })
	proxy := target{port: freePort(b)}
	address := "127.0.0.1:" + strconv.Itoa(proxy.port)
	launch(b, proxy, exec.Command("pgjury", "serve", "--backend", "postgres://"+postgres.Addr, "--listen", address))

	all := draw(b, file)
	for i, c := range all {
		if i == 0 || c.DB != all[i-1].DB {
			run(b, "psql", "-X", postgres.URL("postgres"), "-c", "create database "+c.DB)
			run(b, "psql", "-X", postgres.URL(c.DB), "-v", "ON_ERROR_STOP=1", "-f", filepath.Join(*cases, "databases", c.DB+".sql"))
		}
		conn, err := pgconn.Connect(b.Context(), "postgres://postgres@"+address+"/"+c.DB)
		check(b, err)
		try(&attempt{c, b, conn})
		check(b, conn.Close(b.Context()))
	}
	b.ReportMetric(0, "ns/op")
}

// draw returns its cases in the order of their databases, which keeps a schema in the prefix cache.
func draw(b *testing.B, name string) (all []testCase) {
	file, err := os.ReadFile(filepath.Join(*cases, name))
	check(b, err)
	for line := range strings.Lines(string(file)) {
		var c testCase
		if check(b, json.Unmarshal([]byte(line), &c)); c.Split == *split && !c.NeedsQuestion {
			all = append(all, c)
		}
	}
	rand.New(rand.NewPCG(*seed, 0)).Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] })
	all = all[:min(len(all), *drawn)]
	slices.SortStableFunc(all, func(a, b testCase) int { return cmp.Compare(a.DB, b.DB) })
	return all
}

type attempt struct {
	testCase
	b    *testing.B
	conn *pgconn.PgConn
}

func (a *attempt) query(sql string) *pgconn.Result {
	return a.conn.ExecParams(a.b.Context(), sql, nil, nil, nil, nil).Read()
}

// judge returns right, wrong or unanswered.
func (a *attempt) judge(got *pgconn.Result) string {
	if got.Err != nil {
		return "unanswered"
	}
	for _, gold := range a.Gold {
		if slices.Equal(comparableRows(got, a.Ordered), comparableRows(a.query(gold), a.Ordered)) {
			return "right"
		}
	}
	return "wrong"
}

// midnight is what a date gains by being a timestamp.
var midnight = regexp.MustCompile(`( 00:00:00)?(\+00)?$`)

// comparableRows ignores the names and order of columns, a number's digits after the sixth, and a date's type.
func comparableRows(result *pgconn.Result, ordered bool) (rows []string) {
	for _, row := range result.Rows {
		cells := make([]string, len(row))
		for i, value := range row {
			cells[i] = fmt.Sprintf("%t%q", value == nil, midnight.ReplaceAll(value, nil))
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
