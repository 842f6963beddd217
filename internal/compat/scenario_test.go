//go:build compat

package compat

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"pgjury/ensemble"
	"pgjury/internal/proxytest"
)

const schema = `
create table people(id int, name text, balance numeric(6,2), joined timestamp, active bool, nickname text);
insert into people values (7, 'Zoë', 12.5, '2024-02-29 12:30:45', true, null);
create table numbers as select generate_series(1, 5) as n;
create table undone(n int);
create table copied(word text);
create table batched(n int);
create table guests(like people);
create sequence arrivals; -- counts even the inserts that were rolled back

-- Returns once another session of this database runs pg_sleep, which is the time to cancel it.
create procedure await_sleeper() language plpgsql set statement_timeout = '1min' as $$ begin
	while not exists (select from pg_stat_activity where datname = current_database() and wait_event = 'PgSleep') loop
		perform pg_sleep(0.005), pg_stat_clear_snapshot();
	end loop;
end $$;`

const (
	selectPeople  = "select * from people"
	selectNumbers = "select n from numbers order by n"
	askPeople     = "-- nl: who is there?"
	askNumbers    = "-- nl: which numbers are there?"
	askForSQL     = "-- nl-sql: which numbers are there?"
	askInVain     = "-- nl: will it rain?"

	askedByValue = `what's the \ id?`

	// runs is enough for JDBC and psycopg 3 to name a statement, and for JDBC to ask for binary.
	runs   = 7
	person = "7|Zoë|12.50|2024-02-29T12:30:45|true|null"
	guest  = "7|guest2|12.50|2024-02-29T12:30:45|true|null"

	// The scripted model declines these, so only the rules can mend them.
	slipInPeople = "select id, nmae, balance, joined, active, nickname from people where id = $1"
	slipInGuests = "select id, nmae, balance, joined, active, nickname from guests where id = $1"
	insertGuest  = "insert into guests select id, 'guest' || nextval('arrivals'), balance, joined, active from people where id = $1"
)

// scripts holds the statements of the steps about repair. A driver runs each with 7 for $1, and gives a line
// for each row, read by its labels, and the SQLSTATE of an error. It runs the script of "repair" outside a
// transaction, and each of the others in one that it then commits.
var scripts = map[string][]string{
	"repair":           slices.Repeat([]string{slipInPeople}, runs),
	"repair_refused":   {insertGuest, "select * from zeppelins where id = $1", "select $1::int", slipInPeople},
	"repair_committed": {slipInPeople + " and active", insertGuest, slipInGuests}, // two shapes that are new
}

// What the scripts leave behind, as another connection sees it: the second of two inserts, and no more.
const (
	selectGuests = "select name, last_value from guests, arrivals"
	guestsLeft   = "guest2|2"
)

func scriptedModel(_ context.Context, req ensemble.Request) string {
	for _, msg := range req.Messages {
		switch {
		case strings.Contains(msg.Content, askedByValue):
			return "```sql\nselect id from people\n```"
		case strings.Contains(msg.Content, "who is there?"):
			return "```sql\n" + selectPeople + "\n```"
		case strings.Contains(msg.Content, "which numbers are there?"):
			return "```sql\n" + selectNumbers + "\n```"
		}
	}
	return "UNANSWERABLE: the database holds nothing about that"
}

// scenario lists the steps that a driver takes on one connection, and the lines that each must give.
var scenario = []struct {
	step string
	want []string
}{
	{"parameter", []string{"42"}},
	{"error", []string{"42703", "1"}},  // the SQLSTATE, and then select 1
	{"rollback", []string{"1", "0"}},   // the count of rows before it and after
	{"copy", []string{"a", "b", "c"}},  // in, and out again
	{"notify", []string{"hello"}},      // from another connection, while this one is idle
	{"cancel", []string{"57014", "1"}}, // of pg_sleep
	{"batch", []string{"6"}},           // the sum of three inserted rows
	{"setting", []string{"3"}},         // SET and SHOW nl.k
	// One statement, run again and again outside a transaction and then inside one.
	{"prepared", slices.Repeat([]string{person}, 2*runs)},
	{"question", slices.Repeat([]string{person}, 2*runs)},
	{"cursor", []string{"1", "2", "3", "4", "5"}},                  // an answer, two rows at a time
	{"pipeline", []string{"1", person, "2"}},                       // a question between two statements
	{"ask", []string{`{"id": 7}`}},                                 // with askedByValue as the parameter of nl.ask
	{"inspect", []string{selectNumbers, selectNumbers, "(cache)"}}, // nl-sql: twice, and the first cell of SHOW nl.last
	{"unanswerable", []string{"P0002", "1"}},
	{"repair", slices.Repeat([]string{person}, runs)},
	{"repair_refused", []string{"42P01", "25P02", "25P02"}},
	{"repair_committed", []string{person, guest}},
}

// A job is one run of a driver.
type job struct {
	url      string
	rootCert string // the proxy's certificate, if it has one
	steps    []string
	unnamed  bool          // set the driver up for a pooler that loses named statements
	patience time.Duration // how long to wait for a notification
}

// A transcript holds the lines of each step. A step that fails gives the error as its line.
type transcript map[string][]string

// external runs a client program. It takes the steps as arguments and the rest of the job and the scripts
// from the environment, and prints lines of the form "step: text".
func external(program string, args ...string) func(*testing.T, job) transcript {
	return func(t *testing.T, j job) transcript {
		cmd := command(t, program, slices.Concat(args, j.steps)...)
		cmd.Env = append(cmd.Environ(), "URL="+j.url, "QUESTION="+askedByValue, "UNNAMED="+strconv.FormatBool(j.unnamed),
			fmt.Sprint("PATIENCE_MS=", j.patience.Milliseconds()), "TZ=UTC", "PYTHONUTF8=1",
			"NODE_PATH="+installed("NODE", "node_modules"), "NODE_EXTRA_CA_CERTS="+j.rootCert)
		for step, script := range scripts {
			cmd.Env = append(cmd.Env, "SCRIPT_"+step+"="+strings.Join(script, "\n"))
		}
		printed, err := output(cmd)
		if err != nil {
			t.Error(err)
		}
		got := transcript{}
		for line := range strings.Lines(printed) {
			step, text, _ := strings.Cut(strings.TrimSpace(line), ": ")
			got[step] = append(got[step], text)
		}
		return got
	}
}

// steps is the scenario for a driver in Go. A step gives up by panicking, as must does.
type steps map[string]func() []string

// withScripts adds the steps of scripts, given how the driver runs one statement and commits a transaction.
func (s steps) withScripts(run func(sql string) []string, commit func(body func())) steps {
	for step, script := range scripts {
		s[step] = func() (lines []string) {
			body := func() {
				for _, sql := range script {
					lines = append(lines, run(sql)...)
				}
			}
			if step == "repair" {
				body()
			} else {
				commit(body)
			}
			return lines
		}
	}
	return s
}

func inProcess(connect func(context.Context, *testing.T, job) steps) func(*testing.T, job) transcript {
	return func(t *testing.T, j job) transcript {
		ctx, cancel := context.WithTimeout(t.Context(), programLimit)
		defer cancel()
		var all steps
		proxytest.Check(t, attempt(func() { all = connect(ctx, t, j) }))
		got := transcript{}
		for _, step := range j.steps {
			if err := attempt(func() { got[step] = all[step]() }); err != nil {
				got[step] = []string{err.Error()}
			}
		}
		return got
	}
}

func attempt(do func()) (err error) {
	defer func() {
		if failure := recover(); failure != nil {
			err = fmt.Errorf("%v", failure)
		}
	}()
	do()
	return nil
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func eachRun(line func() string) (lines []string) {
	for range runs {
		lines = append(lines, line())
	}
	return lines
}

// scanPerson reads a row of people into Go's own types.
func scanPerson(row interface{ Scan(...any) error }) string {
	var (
		id       int32
		name     string
		balance  float64
		joined   time.Time
		active   bool
		nickname *string
	)
	check(row.Scan(&id, &name, &balance, &joined, &active, &nickname))
	if nickname == nil {
		nickname = new("null")
	}
	return fmt.Sprintf("%d|%s|%.2f|%s|%t|%s", id, name, balance, joined.Format("2006-01-02T15:04:05"), active, *nickname)
}

// labelled gives a row's line if it has the labels that the scripts write, and else the labels.
func labelled(labels []string, line string) string {
	if got := strings.Join(labels, ", "); got != "id, nmae, balance, joined, active, nickname" {
		return got
	}
	return line
}

// A resultSet is the rows of pgx or lib/pq.
type resultSet interface {
	Next() bool
	Scan(...any) error
	Err() error
}

// scanPeople gives a line for each row, and one for an error.
func scanPeople(labels []string, rows resultSet) (lines []string) {
	for rows.Next() {
		lines = append(lines, labelled(labels, scanPerson(rows)))
	}
	if err := rows.Err(); err != nil {
		lines = append(lines, sqlState(err))
	}
	return lines
}

// sqlState returns the code of an error of pgx or lib/pq.
func sqlState(err error) string {
	if failure, ok := errors.AsType[interface {
		error
		SQLState() string
	}](err); ok {
		return failure.SQLState()
	}
	return fmt.Sprint(err)
}
