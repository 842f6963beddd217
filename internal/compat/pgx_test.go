//go:build compat

package compat

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
)

func pgxSteps(ctx context.Context, t *testing.T, j job) steps {
	config := must(pgx.ParseConfig(j.url))
	if j.unnamed {
		config.DefaultQueryExecMode = pgx.QueryExecModeExec
	}
	connect := func() *pgx.Conn {
		conn := must(pgx.ConnectConfig(ctx, config))
		t.Cleanup(func() { conn.Close(context.Background()) })
		return conn
	}
	conn, other := connect(), connect()
	exec := func(sql string) { must(conn.Exec(ctx, sql)) }
	text := func(row pgx.Row) string {
		var value any
		check(row.Scan(&value))
		return fmt.Sprint(value)
	}
	one := func(sql string, args ...any) string { return text(conn.QueryRow(ctx, sql, args...)) }
	fails := func(sql string) []string {
		return []string{sqlState(conn.QueryRow(ctx, sql).Scan(nil)), one("select 1")}
	}
	repeat := func(sql string) []string {
		run := func() string { return scanPerson(conn.QueryRow(ctx, sql)) }
		outside := eachRun(run)
		exec("begin")
		defer exec("commit")
		return append(outside, eachRun(run)...)
	}
	people := func(sql string) []string {
		rows, err := conn.Query(ctx, sql, 7)
		if err != nil {
			return []string{sqlState(err)}
		}
		defer rows.Close()
		var labels []string
		for _, field := range rows.FieldDescriptions() {
			labels = append(labels, field.Name)
		}
		return scanPeople(labels, rows)
	}
	commit := func(body func()) {
		tx := must(conn.Begin(ctx))
		body()
		if err := tx.Commit(ctx); !errors.Is(err, pgx.ErrTxCommitRollback) {
			check(err)
		}
	}
	return steps{
		"parameter": func() []string { return []string{one("select $1::int + 1", 41)} },
		"ask": func() []string {
			var row string
			check(conn.QueryRow(ctx, "select * from nl.ask($1)", askedByValue).Scan(&row))
			return []string{row}
		},
		"error": func() []string { return fails("select missing") },
		"rollback": func() []string {
			tx := must(conn.Begin(ctx))
			exec("insert into undone values (1)")
			before := one("select count(*) from undone")
			check(tx.Rollback(ctx))
			return []string{before, one("select count(*) from undone")}
		},
		"copy": func() []string {
			tx := must(conn.Begin(ctx)) // behind a pooler, CopyFrom's Parse and COPY need one server connection
			must(tx.CopyFrom(ctx, pgx.Identifier{"copied"}, []string{"word"}, pgx.CopyFromRows([][]any{{"a"}, {"b"}, {"c"}})))
			check(tx.Commit(ctx))
			var out strings.Builder
			must(conn.PgConn().CopyTo(ctx, &out, "copy copied to stdout"))
			return strings.Fields(out.String())
		},
		"notify": func() []string {
			exec("listen news")
			must(other.Exec(ctx, "notify news, 'hello'"))
			wait, cancel := context.WithTimeout(ctx, j.patience)
			defer cancel()
			return []string{must(conn.WaitForNotification(wait)).Payload}
		},
		"cancel": func() []string {
			sent := make(chan error)
			go func() {
				sent <- attempt(func() {
					must(other.Exec(ctx, "call await_sleeper()"))
					check(conn.PgConn().CancelRequest(ctx))
				})
			}()
			_, err := conn.Exec(ctx, "select pg_sleep(60)")
			check(<-sent)
			return []string{sqlState(err), one("select 1")}
		},
		"batch": func() []string {
			var batch pgx.Batch
			for n := range 3 {
				batch.Queue("insert into batched values ($1)", n+1)
			}
			check(conn.SendBatch(ctx, &batch).Close())
			return []string{one("select sum(n) from batched")}
		},
		"setting":  func() []string { exec("set nl.k = 3"); return []string{one("show nl.k")} },
		"prepared": func() []string { return repeat(selectPeople) },
		"question": func() []string { return repeat(askPeople) },
		"cursor": func() (lines []string) {
			exec("begin; declare c cursor for " + one(askForSQL))
			defer exec("commit")
			for range 3 {
				lines = append(lines, must(pgx.CollectRows(must(conn.Query(ctx, "fetch 2 from c")), pgx.RowTo[string]))...)
			}
			return lines
		},
		"pipeline": func() []string {
			results := conn.SendBatch(ctx, &pgx.Batch{QueuedQueries: []*pgx.QueuedQuery{{SQL: "select 1"}, {SQL: askPeople}, {SQL: "select 2"}}})
			defer func() { check(results.Close()) }()
			return []string{text(results.QueryRow()), scanPerson(results.QueryRow()), text(results.QueryRow())}
		},
		"inspect": func() []string {
			lines := []string{one(askForSQL), one(askForSQL + " "), ""} // or it would not be prepared again
			check(conn.QueryRow(ctx, "show nl.last").Scan(&lines[2], nil, nil, nil, nil, nil, nil, nil))
			return lines
		},
		"unanswerable": func() []string { return fails(askInVain) },
	}.withScripts(people, commit)
}
