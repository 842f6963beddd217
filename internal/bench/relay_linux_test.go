package bench

import (
	"flag"
	"fmt"
	"strings"
	"testing"
	"time"
)

var (
	rounds  = flag.Int("rounds", 9, "how often each target does each work")
	seconds = flag.Int("seconds", 1, "the length of a pgbench run")
)

// measure names a figure, and says how pgjury's compares. Above 1 is better.
type measure struct {
	unit  string
	ratio func(direct, pgbouncer, pgjury float64) float64
}

func more(_, pgbouncer, pgjury float64) float64 { return pgjury / pgbouncer }
func less(_, pgbouncer, pgjury float64) float64 { return pgbouncer / pgjury }

var (
	perQuery   = []measure{{"queries/s", more}, {"CPU µs/query", less}}
	perByte    = []measure{{"MB/s", more}, {"CPU ms/GB", less}}
	perConnect = []measure{{"µs (ratio to direct)", func(direct, _, pgjury float64) float64 { return direct / pgjury }}}
	perLone    = []measure{{"µs/query", less}, perQuery[1]}
)

type row struct {
	name     string
	work     work
	measures []measure
	once     bool // it needs a proxy that has done nothing else

	serverLifetime int // PgBouncer's, in seconds
}

func (r *rig) rows() (plain, tls []row) {
	for _, mode := range []string{"simple", "extended", "prepared"} {
		for _, clients := range []int{8, 64} {
			plain = append(plain, row{name: fmt.Sprintf("%s, %d clients", mode, clients), work: pgbench(clients, 1, "-S", "-M", mode), measures: perQuery})
		}
	}
	plain = append(plain,
		row{name: "pipelined, 8 clients", work: pgbench(8, pipelineLength, "-s", "10", "-M", "prepared", "-f", r.path("pipeline.sql")), measures: perQuery},
		row{name: "one client", work: oneClient, measures: perLone},
		row{name: "narrow rows", work: bulk("table narrow"), measures: perByte},
		row{name: "wide rows", work: bulk("table wide"), measures: perByte},
		row{name: "COPY out", work: bulk("copy pgbench_accounts to stdout; copy pgbench_accounts to stdout"), measures: perByte},
	)
	tls = plain[:len(plain):len(plain)]
	return append(plain,
		row{name: "trickle", work: trickle, measures: []measure{{"µs until a row arrives", less}}},
		row{name: "new connection, pgbench -C", work: reconnecting(r.path("one.sql")), measures: perConnect, serverLifetime: 3600},
		row{name: "new connection, 10 a second", work: connecting(10, 100*time.Millisecond), measures: perConnect, serverLifetime: 3600},
		row{name: "new connection, after a pause", work: connecting(1, 1200*time.Millisecond), measures: perConnect, serverLifetime: 3600},
		row{name: "1,000 idle connections", work: idling, measures: []measure{{"KB each", less}, {"CPU µs/s", less}}, once: true},
	), tls
}

// BenchmarkRelay prints the rows of a Markdown table as they finish: medians over interleaved rounds.
func BenchmarkRelay(b *testing.B) {
	r := newRig(b)
	fmt.Print("\n| work | measure | direct | PgBouncer | pgjury | ratio |\n| --- | --- | ---: | ---: | ---: | ---: |\n")
	plain, tls := r.rows()
	for _, row := range plain {
		b.Run(row.name, func(b *testing.B) { r.compare(b, row, "disable") })
	}
	for _, row := range tls {
		row.name = "TLS, " + row.name
		b.Run(row.name, func(b *testing.B) { r.compare(b, row, "require") })
	}
}

// BenchmarkTransactions reports the rate of pgbench's default script with repair on, as a share of that with it off.
func BenchmarkTransactions(b *testing.B) {
	r := newRig(b)
	targets := []target{r.pgjury(b, "disable", "--repair", "off"), r.pgjury(b, "disable")}
	for _, mode := range []string{"simple", "extended"} {
		b.Run(mode, func(b *testing.B) {
			rates := interleave(b, targets, pgbench(8, 1, "-M", mode), 2**rounds+1)[0]
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(rates[0], "tps-off")
			b.ReportMetric(rates[1]/rates[0], "on/off")
		})
	}
}

// interleave returns the median of each figure for each target.
func interleave(b *testing.B, targets []target, work work, rounds int) (medians [][]float64) {
	var figures [][][]float64
	for round := range rounds {
		for turn := range targets {
			i := (round + turn) % len(targets) // no target always goes first
			for m, figure := range work(b, targets[i]) {
				if m == len(figures) {
					figures = append(figures, make([][]float64, len(targets)))
				}
				figures[m][i] = append(figures[m][i], figure)
			}
		}
	}
	medians = make([][]float64, len(figures))
	for m := range figures {
		for _, ofTarget := range figures[m] {
			medians[m] = append(medians[m], median(ofTarget))
		}
	}
	return medians
}

func (r *rig) compare(b *testing.B, row row, sslmode string) {
	targets := []target{r.direct(b, sslmode), r.pgbouncer(b, sslmode, row.serverLifetime), r.pgjury(b, sslmode)}
	count := *rounds
	if row.once {
		count = 1
	}
	medians := interleave(b, targets, row.work, count)
	for m, measure := range row.measures {
		direct, pgbouncer, pgjury := medians[m][0], medians[m][1], medians[m][2]
		fmt.Printf("| %s | %s | %s | %s | %s | %s |\n", row.name, measure.unit,
			format(direct), format(pgbouncer), format(pgjury), strings.Replace(fmt.Sprintf("%.2f", measure.ratio(direct, pgbouncer, pgjury)), "+Inf", "–", 1))
	}
	b.ReportMetric(0, "ns/op")
}

func format(figure float64) string {
	switch {
	case figure == 0:
		return "–"
	case figure < 100:
		return fmt.Sprintf("%.1f", figure)
	}
	return fmt.Sprintf("%.0f", figure)
}
