package nl_test

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"pgjury/ensemble"
	"pgjury/internal/proxytest"
	"pgjury/internal/sample"
)

const topCustomers = `select c.name, count(*) from customers c join orders using (customer_id) group by c.name order by 2 desc limit 3`

// BenchmarkQuestion reports the median time that a question adds to sending its
// SQL straight to the server, with an instant model, on the sample database.
func BenchmarkQuestion(b *testing.B) {
	simple := func(conn *pgconn.PgConn, sql string) error { return conn.Exec(b.Context(), sql).Close() }
	prepared := func(conn *pgconn.PgConn, sql string) error {
		return conn.ExecPrepared(b.Context(), sql[:2], nil, nil, nil).Read().Err
	}
	const asked = "nl: who ordered most?"
	for _, c := range []struct {
		name, cache, between string
		send                 func(*pgconn.PgConn, string) error
	}{
		{"jury", "off", "", simple},
		{"jury after a schema change", "off", "comment on table orders is 'sales'", simple},
		{"cached", "on", "", simple},
		{"cached after a commit", "on", "select pg_current_xact_id()", simple},
		{"prepared", "on", "", prepared},
	} {
		b.Run(c.name, func(b *testing.B) {
			f := start(b, "drop schema public cascade; create schema public;"+sample.SQL, shareValues)
			var calls atomic.Int64
			f.play(func(context.Context, []ensemble.Message) (string, error) {
				// No two agents write the same text, so each needs its own trial.
				return fenced(fmt.Sprintf("select * from (%s) t%d", topCustomers, calls.Add(1))), nil
			})
			direct, proxied := f.db.Connect(b).PgConn(), f.connect("nl.cache="+c.cache).PgConn
			measure := func(conn *pgconn.PgConn, sql string) time.Duration {
				start := time.Now()
				proxytest.Check(b, c.send(conn, sql))
				return time.Since(start)
			}
			for conn, sql := range map[*pgconn.PgConn]string{direct: topCustomers, proxied: asked} {
				_, err := conn.Prepare(b.Context(), sql[:2], sql, nil)
				proxytest.Check(b, err)
			}
			reportAdded(b, func() time.Duration {
				proxytest.Check(b, simple(direct, c.between))
				return measure(proxied, asked) - measure(direct, topCustomers)
			})
		})
	}
}

func reportAdded(b *testing.B, once func() time.Duration) {
	var added []time.Duration
	for b.Loop() {
		added = append(added, once())
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(medianMS(added), "ms-added")
}

func medianMS(times []time.Duration) float64 {
	slices.Sort(times)
	return times[len(times)/2].Seconds() * 1000
}

// BenchmarkRepair reports the median time that a repair by rule adds to sending
// the right SQL straight to the server. Each statement has a new literal.
func BenchmarkRepair(b *testing.B) {
	const (
		broken = "select top 3 c.nmae, count(*) from customers c join orders o on o.customer_id = c.customer_id where o.order_id < %s group by c.name"
		right  = "select c.name, count(*) from customers c join orders o on o.customer_id = c.customer_id where o.order_id < %s group by c.name limit 3"
	)
	protocols := map[string]func(conn *pgconn.PgConn, sql, value string) error{
		"simple": func(conn *pgconn.PgConn, sql, value string) error {
			return conn.Exec(b.Context(), fmt.Sprintf(sql, value)).Close()
		},
		"extended": func(conn *pgconn.PgConn, sql, value string) error {
			return conn.ExecParams(b.Context(), fmt.Sprintf(sql, "$1"), [][]byte{[]byte(value)}, nil, nil, nil).Read().Err
		},
	}
	for _, c := range [][3]string{
		{"simple", "off"}, {"simple", "on"}, {"simple", "on", "begin"}, {"extended", "off"}, {"extended", "on"}, {"extended", "on", "begin"},
	} {
		b.Run(fmt.Sprintf("%s, cache %s %s", c[0], c[1], c[2]), func(b *testing.B) {
			f := start(b, "drop schema public cascade; create schema public;"+sample.SQL, noModel)
			direct, proxied, n := f.db.Connect(b).PgConn(), f.connect("nl.cache="+c[1]).PgConn, 0
			measure := func(conn *pgconn.PgConn, sql string) time.Duration {
				proxytest.Check(b, conn.Exec(b.Context(), c[2]).Close())
				defer func() { proxytest.Check(b, conn.Exec(b.Context(), "rollback").Close()) }()
				start := time.Now()
				proxytest.Check(b, protocols[c[0]](conn, sql, fmt.Sprint(1000+n)))
				return time.Since(start)
			}
			reportAdded(b, func() time.Duration {
				n++
				return measure(proxied, broken) - measure(direct, right)
			})
		})
	}
}
