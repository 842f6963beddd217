package nl_test

import (
	"flag"
	"fmt"
	"os"
	"runtime"
	"strings"
	"testing"
	"time"

	"pgjury/internal/proxytest"
)

var schemaFile = flag.String("schema", "", "SQL for one more schema in BenchmarkSchemaSize")

// generateSchema returns batches of SQL for linked tables of twelve columns, with comments.
func generateSchema(tables int) (batches []string) {
	word := func(n int) string {
		words := strings.Fields("student school course grade staff program section term survey calendar address contact assessment credit district")
		return words[n%len(words)]
	}
	var sql strings.Builder
	name := func(n int) string { return fmt.Sprintf("%s_%s_%d", word(n), word(n/15), n) }
	for n := range tables {
		fmt.Fprintf(&sql, "create table %s(id int primary key, parent int references %s", name(n), name(n/3))
		for c := range 10 {
			fmt.Fprintf(&sql, ", %s_%d %s", word(n+c), c, []string{"text", "int", "date"}[c%3])
		}
		fmt.Fprintf(&sql, "); comment on table %s is 'The %s of a %s, as the state reports it';", name(n), word(n), word(n/7))
		if n%100 == 99 || n == tables-1 { // a transaction can hold only so many locks
			batches = append(batches, sql.String())
			sql.Reset()
		}
	}
	return batches
}

func heapMB() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc) / (1 << 20)
}

// BenchmarkSchemaSize reports what a proxy's first question takes, and a later one just after a commit, with an instant model.
func BenchmarkSchemaSize(b *testing.B) {
	schemas := map[string][]string{"613 tables": generateSchema(613), "6130 tables": generateSchema(6130)}
	if sql, err := os.ReadFile(*schemaFile); err == nil {
		schemas["file"] = []string{string(sql)}
	}
	for name, batches := range schemas {
		b.Run(name, func(b *testing.B) {
			f := start(b, "")
			direct := f.db.Connect(b).PgConn()
			for _, sql := range append(batches, "vacuum analyze") {
				proxytest.Check(b, direct.Exec(b.Context(), sql).Close())
			}
			f.submit(countOrders)
			var firsts, laters []time.Duration
			before := heapMB()
			for b.Loop() {
				f.restart(shareValues)
				s := f.connect()
				firsts = append(firsts, s.time("nl: how many students are in each school?"))
				for _, subject := range []string{"staff by district", "credits of a course", "surveys by term", "grades in a section", "contacts at an address"} {
					proxytest.Check(b, direct.Exec(b.Context(), "select pg_current_xact_id()").Close())
					laters = append(laters, s.time("nl: list the "+subject))
				}
			}
			f.submit()
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(medianMS(firsts), "ms-first")
			b.ReportMetric(medianMS(laters), "ms-later")
			b.ReportMetric((heapMB()-before)/float64(len(firsts)), "MB/proxy")
		})
	}
}

// BenchmarkValueLookup reports what a question takes that names a rare value of a large table.
func BenchmarkValueLookup(b *testing.B) {
	for _, rows := range []int{100_000, 10_000_000} {
		b.Run(fmt.Sprint(rows, " rows"), func(b *testing.B) {
			f := start(b, fmt.Sprintf(`create unlogged table events as select 'C' || n as code, (array['Paid', 'Open'])[1 + n %% 2] as state
				from generate_series(1, %d) n; create index on events(code); analyze events`, rows), shareValues)
			f.submit(countOrders)
			s := f.connect("nl.cache=off")
			var times []time.Duration
			for b.Loop() {
				times = append(times, s.time(fmt.Sprintf("nl: is event c%d paid?", rows-1)))
			}
			contains(b, f.shown(), fmt.Sprintf("events.code = 'C%d'", rows-1), "events.state = 'Paid'")
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(medianMS(times), "ms")
		})
	}
}

func (s *session) time(sql string) time.Duration {
	start := time.Now()
	s.run(sql)
	return time.Since(start)
}
