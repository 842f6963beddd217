//go:build compat

package compat

import (
	"context"
	"database/sql"
	"errors"
	"testing"
	"time"

	"github.com/lib/pq"
)

// pqClient is lib/pq under database/sql.
type pqClient struct {
	ctx context.Context
	job
	db, other *sql.DB
	prepared  map[string]*sql.Stmt
}

func pqSteps(ctx context.Context, t *testing.T, j job) steps {
	if j.unnamed {
		j.url += "&binary_parameters=yes" // sends Parse and Bind together
	}
	open := func() *sql.DB {
		db := must(sql.Open("postgres", j.url))
		db.SetMaxOpenConns(1)
		t.Cleanup(func() { db.Close() })
		return db
	}
	c := pqClient{ctx, j, open(), open(), map[string]*sql.Stmt{}}
	var on querier = c.db
	commit := func(body func()) {
		tx := must(c.db.BeginTx(ctx, nil))
		on = tx
		body()
		on = c.db
		if err := tx.Commit(); !errors.Is(err, pq.ErrInFailedTransaction) {
			check(err)
		}
	}
	return steps{
		"parameter": func() []string { return c.column(c.db, "select $1::int + 1", 41) },
		"ask":       func() []string { return c.column(c.db, "select * from nl.ask($1)", askedByValue) },
		"error":     func() []string { return c.fails(ctx, "select missing") },
		"rollback": func() []string {
			tx := must(c.db.BeginTx(ctx, nil))
			must(tx.Exec("insert into undone values (1)"))
			before := c.column(tx, "select count(*) from undone")
			check(tx.Rollback())
			return append(before, c.column(c.db, "select count(*) from undone")...)
		},
		"copy":   c.copyIn,
		"notify": c.notify,
		"cancel": func() []string {
			sleeping, cancel := context.WithCancel(ctx)
			go func() {
				defer cancel()
				_, _ = c.other.ExecContext(ctx, "call await_sleeper()")
			}()
			return c.fails(sleeping, "select pg_sleep(60)")
		},
		"setting": func() []string {
			must(c.db.ExecContext(ctx, "set nl.k = 3"))
			return c.column(c.db, "show nl.k")
		},
		"prepared": func() []string { return c.repeat(selectPeople) },
		"question": func() []string { return c.repeat(askPeople) },
		"cursor": func() (lines []string) {
			tx := must(c.db.BeginTx(ctx, nil))
			defer func() { check(tx.Commit()) }()
			must(tx.Exec("declare c cursor for " + c.column(tx, askForSQL)[0]))
			for range 3 {
				lines = append(lines, c.column(tx, "fetch 2 from c")...)
			}
			return lines
		},
		"inspect": func() []string {
			lines, rest := []string{c.column(c.db, askForSQL)[0], c.column(c.db, askForSQL)[0], ""}, new(any)
			check(c.db.QueryRowContext(ctx, "show nl.last").Scan(&lines[2], rest, rest, rest, rest, rest, rest, rest))
			return lines
		},
		"unanswerable": func() []string { return c.fails(ctx, askInVain) },
	}.withScripts(func(query string) []string { return c.people(on, query) }, commit)
}

type querier interface {
	QueryContext(context.Context, string, ...any) (*sql.Rows, error)
}

func (c pqClient) column(on querier, query string, args ...any) (values []string) {
	rows := must(on.QueryContext(c.ctx, query, args...))
	defer rows.Close()
	for rows.Next() {
		var value string
		check(rows.Scan(&value))
		values = append(values, value)
	}
	check(rows.Err())
	return values
}

// people prepares a statement outside a transaction, if it may: lib/pq names none by itself.
func (c pqClient) people(on querier, query string) []string {
	run := func() (*sql.Rows, error) { return on.QueryContext(c.ctx, query, 7) }
	if on == c.db && !c.unnamed {
		if c.prepared[query] == nil {
			c.prepared[query] = must(c.db.PrepareContext(c.ctx, query))
		}
		run = func() (*sql.Rows, error) { return c.prepared[query].QueryContext(c.ctx, 7) }
	}
	rows, err := run()
	if err != nil {
		return []string{sqlState(err)}
	}
	defer rows.Close()
	return scanPeople(must(rows.Columns()), rows)
}

func (c pqClient) fails(ctx context.Context, query string) []string {
	_, err := c.db.ExecContext(ctx, query)
	return append([]string{sqlState(err)}, c.column(c.db, "select 1")...)
}

// copyIn reads the rows back with a query, as lib/pq has no COPY TO.
func (c pqClient) copyIn() []string {
	tx := must(c.db.BeginTx(c.ctx, nil))
	rows := must(tx.Prepare("COPY copied FROM STDIN"))
	for _, word := range []string{"a", "b", "c"} {
		must(rows.Exec(word))
	}
	check(errors.Join(rows.Close(), tx.Commit()))
	return c.column(c.db, "table copied")
}

func (c pqClient) notify() []string {
	listener := pq.NewListener(c.url, time.Second, time.Second, nil)
	defer listener.Close()
	defer context.AfterFunc(c.ctx, func() { listener.Close() })() // Listen would retry for ever
	check(listener.Listen("news"))
	must(c.other.ExecContext(c.ctx, "notify news, 'hello'"))
	select {
	case news := <-listener.Notify:
		return []string{news.Extra}
	case <-time.After(c.patience):
		return []string{"no notification"}
	}
}

func (c pqClient) repeat(query string) []string {
	outside := func() *sql.Row { return c.db.QueryRowContext(c.ctx, query) }
	inside := func(tx *sql.Tx) *sql.Row { return tx.QueryRow(query) }
	if !c.unnamed {
		statement := must(c.db.PrepareContext(c.ctx, query))
		defer statement.Close()
		outside = func() *sql.Row { return statement.QueryRowContext(c.ctx) }
		inside = func(tx *sql.Tx) *sql.Row { return tx.Stmt(statement).QueryRow() }
	}
	lines := eachRun(func() string { return scanPerson(outside()) })
	tx := must(c.db.BeginTx(c.ctx, nil))
	defer func() { check(tx.Commit()) }()
	return append(lines, eachRun(func() string { return scanPerson(inside(tx)) })...)
}
