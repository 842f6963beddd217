//go:build compat

package compat

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"pgjury/internal/proxytest"
)

// A program is a use of one of Postgres's own clients.
type program struct {
	name string
	use  func(t *testing.T, to target) error
	// needsSession marks what PgBouncer may be unable to do in transaction mode.
	needsSession bool
}

// A target is a fresh database, and the way to it that is being tested.
type target struct {
	*postgres
	database, url string
}

var programs = []program{
	{"pg_basebackup", baseBackup, true}, // first, while the cluster is small
	{"pg_recvlogical", receiveLogical, true},
	{"psql", psqlScript, false},
	{"psql-cancel", psqlCancel, false},
	{"pg_dump", plainDump, true},
	{"pg_dump-j2", parallelDump, true},
	{"pgbench-simple", pgbench("simple", ""), false},
	{"pgbench-extended", pgbench("extended", ""), false},
	{"pgbench-prepared", pgbench("prepared", ""), true},
	{"pgbench-pipelined", pgbench("extended", pipelinedScript), false},
}

func (p program) test(t *testing.T, s setup) {
	if s.pooler != "" && p.needsSession {
		if err := p.use(t, newTarget(t, s.pg, s.pooler)); err != nil {
			t.Skipf("PgBouncer alone gives %.200q", err)
		}
	}
	proxytest.Check(t, p.use(t, newTarget(t, s.pg, s.address)))
}

func newTarget(t *testing.T, pg *postgres, address string, params ...string) target {
	database := pg.newDatabase(t, schema)
	return target{pg, database, loginURL(address, database, params...)}
}

// all runs programs, each given as its name and arguments, until one fails.
func (to target) all(t *testing.T, commands ...[]string) error {
	for _, words := range commands {
		if _, err := output(to.program(t, words[0], words[1:]...)); err != nil {
			return err
		}
	}
	return nil
}

func same(got, want string) error {
	if got != want {
		return fmt.Errorf("got %.2000q, want %.2000q", got, want)
	}
	return nil
}

func psqlScript(t *testing.T, to target) error {
	const script = `
		nl: who is there?;
		/* nl: who is there? */;
		select /* nl: who is there? */;
		set nl.k = 3; show nl.k;
		begin; insert into numbers values (6); nl: which numbers are there?; rollback;
		\set FETCH_COUNT 2
		nl: which numbers are there?;
		\unset FETCH_COUNT
		copy copied from stdin;` + "\na\n\\.\n" + `
		\copy copied to stdout
		\lo_import doc.go
		select :LASTOID > 0;
		\set ON_ERROR_STOP off
		select missing;
		\echo :SQLSTATE
		nl: will it rain?;
		\echo :SQLSTATE`
	const row = "7|Zoë|12.50|2024-02-29 12:30:45|t|\n"
	got, err := to.psql(t, to.url, script)
	if err != nil {
		return err
	}
	comment, err := output(to.program(t, "psql", "-XAt", "-c", askPeople, to.url)) // only -c sends a leading comment
	if err != nil {
		return err
	}
	return same(comment+got, strings.Repeat(row, 4)+strings.ReplaceAll("3 1 2 3 4 5 6 1 2 3 4 5 a t 42703 P0002", " ", "\n"))
}

func psqlCancel(t *testing.T, to target) error {
	var stderr strings.Builder
	cmd := to.program(t, "psql", "-X", "-v", "VERBOSITY=sqlstate", "-c", "select pg_sleep(60)", to.url)
	cmd.Stderr = &stderr
	proxytest.Check(t, cmd.Start())
	to.direct(t, to.database, "call await_sleeper()")
	proxytest.Check(t, cmd.Process.Signal(os.Interrupt))
	_ = cmd.Wait() // it fails, and must say why
	return same(stderr.String(), "Cancel request sent\nERROR:  57014\n")
}

const dumpedData = `create table wide as select n, repeat(md5(n::text), 30) from generate_series(1, 5000) n;
	select lo_from_bytea(4242, 'large')`

// restrictKey matches the random key that pg_dump puts in each dump.
var restrictKey = regexp.MustCompile(`(?m)^\\(un)?restrict .*$`)

// sameDump compares the plain dump of url with the target's direct one.
func (to target) sameDump(t *testing.T, url string) error {
	want, err := output(to.program(t, "pg_dump", to.URL(to.database)))
	proxytest.Check(t, err)
	got, err := output(to.program(t, "pg_dump", url))
	if err != nil {
		return err
	}
	if restrictKey.ReplaceAllString(got, "") != restrictKey.ReplaceAllString(want, "") {
		return fmt.Errorf("a dump of %d bytes that differs from the direct one of %d", len(got), len(want))
	}
	return nil
}

func plainDump(t *testing.T, to target) error {
	to.direct(t, to.database, dumpedData)
	return to.sameDump(t, to.url)
}

func parallelDump(t *testing.T, to target) error {
	to.direct(t, to.database, dumpedData)
	dir, restored := filepath.Join(t.TempDir(), "dump"), to.newDatabase(t, "")
	err := to.all(t,
		[]string{"pg_dump", "--jobs=2", "--format=directory", "--no-sync", "--file", dir, to.url},
		[]string{"pg_restore", "--jobs=2", "--dbname", strings.Replace(to.url, to.database, restored, 1), dir})
	if err != nil {
		return err
	}
	return to.sameDump(t, to.URL(restored))
}

const pipelinedScript = `\set aid random(1, 100000)
\startpipeline
update pgbench_accounts set abalance = abalance + 1 where aid = :aid;
select /* nl: who is there? */;
insert into pgbench_history(aid, delta) values (:aid, 1);
\endpipeline
`

// pgbench fills its tables and runs a script, by default the built-in one. Then the books must balance.
func pgbench(protocol, script string) func(*testing.T, target) error {
	return func(t *testing.T, to target) error {
		run := []string{"pgbench", "--protocol", protocol, "--client=4", "--transactions=50"}
		if script != "" {
			run = append(run, "--file", writeFile(t, t.TempDir(), "script", script))
		}
		if err := to.all(t, []string{"pgbench", "--initialize", to.url}, append(run, to.url)); err != nil {
			return err
		}
		const books = "select count(*), sum(delta) = (select sum(abalance) from pgbench_accounts) from pgbench_history"
		return same(to.direct(t, to.database, books), "200|t")
	}
}

func baseBackup(t *testing.T, to target) error {
	dir := filepath.Join(t.TempDir(), "backup")
	return to.all(t,
		[]string{"pg_basebackup", "--checkpoint=fast", "--no-sync", "--pgdata", dir, "--dbname", to.url},
		[]string{"pg_verifybackup", dir})
}

func receiveLogical(t *testing.T, to target) error {
	slot := []string{"--dbname", to.url, "--slot", to.database, "--no-loop"}
	if _, err := output(to.program(t, "pg_recvlogical", append(slot, "--create-slot")...)); err != nil {
		return err
	}
	end := to.direct(t, to.database, "insert into numbers values (6); select pg_current_wal_insert_lsn()")
	changes, err := output(to.program(t, "pg_recvlogical", append(slot, "--start", "--file=-", "--endpos", end)...))
	if err == nil && !strings.Contains(changes, "table public.numbers: INSERT: n[integer]:6") {
		err = fmt.Errorf("the insert is not among the changes: %q", changes)
	}
	return err
}
