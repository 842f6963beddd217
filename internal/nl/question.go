package nl

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5/pgproto3"

	"pgjury/ensemble"
	"pgjury/internal/knowledge"
	"pgjury/internal/marker"
	"pgjury/internal/repair"
	"pgjury/internal/sandbox"
	"pgjury/internal/sqltext"
	"pgjury/wire"
)

// maxText is the longest question, or statement to repair, in bytes.
const maxText = 8 << 10

// reply is the SQL whose rows answer one of our statements.
type reply struct {
	sql     string
	written *sqltext.Statement // set unless it is a fixed text of ours
	source  string             // for the audit trail: jury, cache or knowledge
	forget  func()             // drops it from the cache
}

// ran takes the outcome of running the SQL. If today's data makes it fail, the
// next asker gets a new jury.
func (r reply) ran(err error) error {
	if failure, ok := errors.AsType[*wire.Error](err); ok && r.forget != nil && failure.Code != codeCanceled {
		r.forget()
	}
	return err
}

// resolve turns one of our statements into SQL. parse is nil in a simple Query.
func (c *client) resolve(ctx context.Context, s marker.Statement, parse *pgproto3.Parse) (reply, error) {
	switch {
	case s.Kind == marker.Show:
		return c.show(s.Name)
	case s.Kind == marker.Call:
		return c.resolveCall(ctx, s, parse != nil)
	case s.Complains():
		return c.resolveComplaint(ctx, s, parse)
	case asksForHelp.MatchString(s.Text):
		return c.show("help")
	}
	r, err := c.answer(ctx, job{question: c.decode(s.Text), converses: true})
	if refusal, ok := errors.AsType[*ensemble.NoAnswer](err); ok && refusal.Kind == ensemble.AsksForWrite && s.Kind == marker.AskSQL {
		r.sql, err = refusal.Candidates[0].SQL, nil
	}
	if err != nil {
		return reply{}, err
	}
	if c.previous = append(c.previous[:0], c.encode(r.sql)...); s.Kind == marker.AskSQL {
		return reply{sql: selectText("sql", r.sql)}, nil
	}
	return r, nil
}

// answer returns the SQL for a question or complaint: the team's own, or else a jury's.
func (c *client) answer(ctx context.Context, j job) (r reply, err error) {
	start := time.Now()
	defer func() { c.auditAnswer(j, r, err, start) }()
	if !c.service.config.Ask.allows(c.login) {
		return r, wire.Errorf("42501", "the proxy takes no questions from %q in database %q", c.login.user, c.login.database)
	} else if j.question == "" {
		return r, wire.Errorf("42601", "the question is empty").WithHint("Write it after the marker, as in: nl: how many orders are there?")
	}
	s, err := c.readScope(ctx)
	if err != nil {
		return r, err
	}
	base, err := c.service.config.Knowledge.Current()
	if err != nil {
		c.tell("WARNING", "F0000", "the proxy goes on with its earlier knowledge: "+err.Error())
	}
	if j.converses {
		j = c.conversation.open(s.role, j.question, len(base.Exact(s.database, j.question)) > 0)
		defer func() {
			if err == nil {
				c.conversation.last = exchange{j.question, r.written}
			}
		}()
	}
	if len(j.question) > maxText {
		return r, wire.Errorf("54000", "the question, with any that it follows up on, is longer than %d kB", maxText>>10)
	}
	j.knowledge = base
	if r, err = c.checkedAnswer(ctx, s, j); r.sql != "" || err != nil {
		return r, err
	}
	if c.service.config.Model == nil {
		return r, wire.Errorf("55000", "questions are turned off: the proxy runs with --model none")
	}
	return c.settle(ctx, s, j)
}

// checkedAnswer returns the SQL that the knowledge has for this very question, if its tables are here.
func (c *client) checkedAnswer(ctx context.Context, s *scope, j job) (reply, error) {
	if j.sql != "" || c.experiment != nil {
		return reply{}, nil
	}
	for _, e := range j.knowledge.Exact(s.database, j.question) {
		failure, _ := errors.AsType[*wire.Error](c.db.Describe(ctx, &sandbox.Prepared{SQL: e.Statement.SQL}))
		if failure != nil && (failure.Code == pgerrcode.UndefinedTable || failure.Code == pgerrcode.InsufficientPrivilege) {
			continue
		}
		r := reply{sql: e.Statement.SQL, written: e.Statement, source: "knowledge"}
		if err := c.recheck(ctx, s, r); err != nil {
			return reply{}, err
		}
		c.last = []lastRow{{skill: "(knowledge)", sql: r.sql, outcome: e.Position}}
		c.notice(s, "checked SQL, from "+e.Position+"\n"+r.sql)
		return r, nil
	}
	return reply{}, nil
}

func (c *client) show(name string) (reply, error) {
	scope, err := c.readSettings()
	switch {
	case err != nil:
		return reply{}, err
	case name == "help":
		return reply{sql: selectHelp(scope.Settings)}, nil
	case name == "last":
		return reply{sql: selectLast(c.last)}, nil
	case name == "repairs":
		return reply{sql: c.service.repairs.selectRow()}, nil
	}
	return reply{sql: selectText("nl."+name, settings[name].show(scope.Settings))}, nil
}

// job is what a jury is called for: a question, a failure of sql, or else a complaint about it.
type job struct {
	question   string // or the complaint, or guidance for a repair
	sql        string
	parameters []uint32 // the types that the client declared
	failure    *repair.Failure
	procedure  ensemble.Procedure
	slow       bool // the complaint is about speed alone

	converses bool     // the question is part of the client's conversation
	earlier   exchange // that it follows up on
	knowledge *knowledge.Base
}

func (j job) writes() bool { return j.sql != "" && !sqltext.LooksLikeRead(j.sql) }

// recheck passes SQL that a model wrote earlier through today's guard.
func (c *client) recheck(ctx context.Context, s *scope, r reply) error {
	if r.written == nil {
		return nil
	}
	_, err := c.service.factsOf(s.view).guard.Check(ctx, &c.db, r.written)
	return err
}
