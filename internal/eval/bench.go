package eval

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"pgjury/ensemble"
	"pgjury/internal/catalog"
	"pgjury/internal/nl"
	"pgjury/wire"
)

// A Bench is a proxy in this process, and the login that its attempts use.
type Bench struct {
	login       *pgconn.Config
	database    string // for all cases, or ""
	timeout     time.Duration
	dir         string   // holds the proxy's socket, out of other users' reach
	experiments sync.Map // by the application_name of the connection that is about to come
	stop        func()
}

const socketPort = 6543

// NewBench serves the backend at a URL, which also gives the user and perhaps the
// password and database. As in psql, user and password may come from the environment.
func NewBench(address string, config nl.Config) (*Bench, error) {
	backend, err := wire.ParseBackend(address)
	if err != nil {
		return nil, err
	}
	// Unlike the login's, this is never from PGDATABASE, which is seldom meant for all cases.
	parsed, _ := url.Parse(address)
	b := &Bench{database: strings.TrimPrefix(parsed.Path, "/"), timeout: config.Defaults.Timeout}
	if b.login, err = pgconn.ParseConfig(address); err != nil {
		return nil, err
	}
	if b.dir, err = os.MkdirTemp("", "pgjury-"); err != nil {
		return nil, err
	}
	listener, err := net.Listen("unix", wire.SocketPath(b.dir, strconv.Itoa(socketPort)))
	if err != nil {
		return nil, errors.Join(err, os.Remove(b.dir))
	}
	b.login.RuntimeParams["client_encoding"] = "UTF8"
	b.login.Host, b.login.Port, b.login.TLSConfig, b.login.Fallbacks = b.dir, socketPort, nil, nil
	service := nl.New(config)
	server := &wire.Server{Backend: backend, AllowPasswordless: true, Log: config.Log, NewHandler: func(params map[string]string) wire.Handler {
		if experiment, ok := b.experiments.LoadAndDelete(params["application_name"]); ok {
			return service.NewExperiment(params, experiment.(*nl.Experiment))
		}
		return nil
	}}
	ctx, cancel := context.WithCancel(context.Background())
	var serving sync.WaitGroup
	serving.Go(func() { _ = server.Serve(ctx, listener) }) // connecting would report its failure
	b.stop = func() { cancel(); serving.Wait() }
	return b, nil
}

// Close stops the proxy.
func (b *Bench) Close() error {
	b.stop()
	return os.RemoveAll(b.dir)
}

// connect opens a session through the proxy. With no experiment, all of it is relayed.
func (b *Bench) connect(ctx context.Context, database string, experiment *nl.Experiment, onNotice pgconn.NoticeHandler) (*pgconn.PgConn, error) {
	login := b.login.Copy()
	login.Database, login.OnNotice = database, onNotice
	if experiment != nil {
		name := "pgjury eval " + rand.Text()
		login.RuntimeParams["application_name"] = name
		b.experiments.Store(name, experiment)
	}
	conn, err := pgconn.ConnectConfig(ctx, login)
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		return nil, fmt.Errorf("could not log in: %s", refusal.Message)
	}
	return conn, err
}

// Ask puts a question, in the URL's database, to a jury of one.
func (b *Bench) Ask(ctx context.Context, question string) error {
	conn, err := b.connect(ctx, b.login.Database, &nl.Experiment{Adjust: func(j *ensemble.Jury) { j.K = 1 }, Observe: func(*ensemble.Verdict) {}}, nil)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	return conn.Exec(ctx, (&Case{Text: question}).statement()).Close()
}

// Connect logs in to the URL's database.
func (b *Bench) Connect(ctx context.Context) (catalog.Conn, error) {
	conn, err := b.connect(ctx, b.login.Database, nil, nil)
	return catalog.Conn{PgConn: conn}, err
}

// An Outcome is how an attempt, or one agent's part in it, ended.
type Outcome string

// The outcomes. For an unanswerable question, an answer is wrong and none is right.
const (
	Right    Outcome = "right"
	Wrong    Outcome = "wrong"
	Declined Outcome = "declined"
	Faulted  Outcome = "error"    // the model failed, or time ran out
	Ungraded Outcome = "ungraded" // it answered, and the case has no gold
)

// An Attempt is one method's work on one case.
type Attempt struct {
	Method  string         `json:"method"`
	Outcome Outcome        `json:"outcome"`
	SQL     string         `json:"sql,omitempty"`   // of the jury's answer
	Note    string         `json:"note"`            // the notice or error that the client got
	Fault   string         `json:"fault,omitempty"` // why a reply did not come
	Usage   ensemble.Usage `json:"-"`
	Agents  []Candidate    `json:"agents,omitempty"`
}

// A Candidate is one agent's part in an Attempt.
type Candidate struct {
	Skill   string  `json:"skill"`
	Outcome Outcome `json:"outcome"`
	SQL     string  `json:"sql,omitempty"`
	Reason  string  `json:"reason,omitempty"` // why it has no result
	Group   int     `json:"group,omitempty"`
	Wins    int     `json:"wins,omitempty"`
	Turns   int     `json:"turns"`

	drafts []ensemble.Draft
}

// attempt sends the case as a client would, on a connection of its own.
func (b *Bench) attempt(ctx context.Context, g *grader, adjust func(*ensemble.Jury)) (a Attempt, err error) {
	verdicts := make(chan *ensemble.Verdict, 1)
	experiment := &nl.Experiment{Adjust: adjust, Observe: func(v *ensemble.Verdict) { verdicts <- v }}
	conn, err := b.connect(ctx, g.database, experiment, func(_ *pgconn.PgConn, n *pgconn.Notice) { a.Note = n.Message })
	if err != nil {
		return a, err
	}
	defer conn.Close(ctx)
	rows, err := g.digest(conn.ExecParams(ctx, g.statement(), nil, nil, nil, nil))
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok && !conn.IsClosed() {
		a.Outcome, a.Note = Declined, refusal.Message
	} else if err != nil {
		return a, err
	} else {
		a.Outcome = g.grade(rows)
	}
	select {
	case verdict := <-verdicts:
		return a, a.take(ctx, g, verdict)
	default: // the rules mended it, or it was refused at once
		return a, nil
	}
}

func (a *Attempt) take(ctx context.Context, g *grader, verdict *ensemble.Verdict) (err error) {
	a.SQL, a.Usage = verdict.SQL, verdict.Usage
	if verdict.Outage != nil {
		if a.Fault = verdict.Outage.Error(); a.Outcome == Declined {
			a.Outcome = Faulted
		}
	}
	heard := len(verdict.Agents)
	for heard > 0 && verdict.Agents[heard-1].Outcome == ensemble.Stopped {
		heard--
	}
	for _, agent := range verdict.Agents[:heard] {
		c := Candidate{
			Skill: agent.Skill, Outcome: Declined, SQL: agent.SQL, Group: agent.Group, Wins: agent.Wins, Turns: agent.Turns, drafts: agent.Drafts,
		}
		if agent.Outcome != ensemble.Answered {
			c.Reason = string(agent.Outcome) + ": " + cmp.Or(agent.Reason, "no reason given")
		} else if c.Outcome, err = g.gradeSQL(ctx, agent.SQL); err != nil {
			return err
		}
		a.Agents = append(a.Agents, c)
	}
	return nil
}
