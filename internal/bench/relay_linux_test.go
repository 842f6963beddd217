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

// BenchmarkRelay prints a Markdown table of medians over interleaved rounds.
func BenchmarkRelay(b *testing.B) {
	r := newRig(b)
	var table strings.Builder
	table.WriteString("\n| work | measure | direct | PgBouncer | pgjury | ratio |\n| --- | --- | ---: | ---: | ---: | ---: |\n")
	plain, tls := r.rows()
	for _, row := range plain {
		b.Run(row.name, func(b *testing.B) { r.compare(b, row, "disable", &table) })
	}
	for _, row := range tls {
		row.name = "TLS, " + row.name
		b.Run(row.name, func(b *testing.B) { r.compare(b, row, "require", &table) })
	}
	fmt.Println(table.String())
}

func (r *rig) compare(b *testing.B, row row, sslmode string, table *strings.Builder) {
	targets := []target{r.direct(b, sslmode), r.pgbouncer(b, sslmode, row.serverLifetime), r.pgjury(b, sslmode)}
	figures := make([][3][]float64, len(row.measures))
	count := *rounds
	if row.once {
		count = 1
	}
	for round := range count {
		for turn := range targets {
			i := (round + turn) % len(targets) // no target always goes first
			for m, figure := range row.work(b, targets[i]) {
				figures[m][i] = append(figures[m][i], figure)
			}
		}
	}
	for m, measure := range row.measures {
		direct, pgbouncer, pgjury := median(figures[m][0]), median(figures[m][1]), median(figures[m][2])
		fmt.Fprintf(table, "| %s | %s | %s | %s | %s | %s |\n", row.name, measure.unit,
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
