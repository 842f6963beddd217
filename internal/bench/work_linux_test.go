package bench

import (
	"bufio"
	"encoding/binary"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"pgjury/internal/proxytest"
)

// A work is done once per round and target, and returns a figure for each of its measures.
type work func(b *testing.B, t target) []float64

const pipelineLength = 10

func micros(d time.Duration) float64 { return d.Seconds() * 1e6 }

// pgbench returns queries per second, and the proxy's CPU microseconds per query.
func pgbench(clients, perTransaction int, args ...string) work {
	return func(b *testing.B, t target) []float64 {
		before := t.cpu(b)
		report := run(b, "pgbench", slices.Concat(args, []string{"-n", "-T", strconv.Itoa(*seconds),
			"-c", strconv.Itoa(clients), "-j", strconv.Itoa(min(clients, 2)), t.url()})...)
		queries := number(b, report, "actually processed:") * float64(perTransaction)
		return []float64{number(b, report, "tps =") * float64(perTransaction), micros(t.cpu(b)-before) / queries}
	}
}

// oneClient returns microseconds per query, and those of the proxy's CPU.
func oneClient(b *testing.B, t target) []float64 {
	figures := pgbench(1, 1, "-S")(b, t)
	return []float64{1e6 / figures[0], figures[1]}
}

// bulk returns megabytes per second, and the proxy's CPU milliseconds per gigabyte.
func bulk(sql string) work {
	return func(b *testing.B, t target) []float64 {
		raw := proxytest.Dial(b, t.url())
		defer raw.Conn.Close()
		start, before := time.Now(), t.cpu(b)
		raw.Send(proxytest.Query(sql))
		in, size := bufio.NewReaderSize(raw.Conn, 256<<10), 0
		for kind := byte(0); kind != 'Z'; {
			header, err := in.Peek(5)
			if err != nil || header[0] == 'E' {
				b.Fatalf("%s failed: %v", sql, err)
			}
			kind = header[0]
			n, _ := in.Discard(1 + int(binary.BigEndian.Uint32(header[1:])))
			size += n
		}
		return []float64{float64(size) / micros(time.Since(start)), micros(t.cpu(b)-before) / float64(size) * 1e6}
	}
}

// trickle returns the median age, in microseconds, of rows that come slowly after a large result.
func trickle(b *testing.B, t target) []float64 {
	raw := proxytest.Dial(b, t.url())
	defer raw.Conn.Close()
	// The server sends only full buffers, so each slow row is followed by one that pushes it out.
	raw.Send(proxytest.Query(`select 0, body from wide where n <= 2000 union all
		select case when n % 2 = 1 and pg_sleep(0.005) is not null then extract(epoch from clock_timestamp()) * 1e6 else 0 end::int8,
			repeat('x', case n % 2 when 0 then 9000 else 0 end) from generate_series(1, 200) n`))
	var ages []float64
	for msg := raw.Receive(); ; msg = raw.Receive() {
		switch msg := msg.(type) {
		case *pgproto3.DataRow:
			if sent, _ := strconv.ParseInt(string(msg.Values[0]), 10, 64); sent > 0 {
				ages = append(ages, float64(time.Now().UnixMicro()-sent))
			}
		case *pgproto3.ReadyForQuery:
			return []float64{median(ages)}
		}
	}
}

// reconnecting returns the mean microseconds to connect, run a script and disconnect, with no pause.
func reconnecting(script string) work {
	return func(b *testing.B, t target) []float64 {
		return []float64{1e6 / pgbench(1, 1, "-C", "-f", script)(b, t)[0]}
	}
}

// connecting returns the median microseconds to connect and run one query, with a pause before each.
func connecting(count int, pause time.Duration) work {
	return func(b *testing.B, t target) []float64 {
		config, err := pgconn.ParseConfig(t.url())
		check(b, err)
		var times []float64
		for range count {
			time.Sleep(pause)
			start := time.Now()
			conn, err := pgconn.ConnectConfig(b.Context(), config)
			check(b, err)
			check(b, conn.Exec(b.Context(), "select 1").Close())
			times = append(times, micros(time.Since(start)))
			conn.Close(b.Context())
		}
		return []float64{median(times)}
	}
}

// idling opens 1,000 connections to a new proxy and uses each once. It returns
// the proxy's kilobytes for each, and its CPU microseconds in an idle second.
func idling(b *testing.B, t target) []float64 {
	if t.pid == 0 {
		return []float64{0, 0}
	}
	const count = 1000
	before := t.memory(b)
	for range count {
		conn, err := pgconn.Connect(b.Context(), t.url())
		check(b, err)
		defer conn.Close(b.Context())
		check(b, conn.Exec(b.Context(), "select 1").Close())
	}
	time.Sleep(3 * time.Second)
	used := t.cpu(b)
	time.Sleep(time.Second)
	return []float64{(t.memory(b) - before) / count / 1000, micros(t.cpu(b) - used)}
}

func median(figures []float64) float64 {
	return slices.Sorted(slices.Values(figures))[len(figures)/2]
}
