package nl

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"

	"github.com/jackc/pgx/v5/pgproto3"

	"pgjury/internal/sandbox"
	"pgjury/internal/sqltext"
	"pgjury/wire"
)

func (c *client) Mend(ctx context.Context, loan *wire.Loan, msg wire.Message, failure *wire.Error) {
	c.borrow(loan)
	defer c.borrow(nil)
	r, _ := newRequest(msg) // the server has read it
	c.mend(ctx, r, failure)
}

// mend answers a request that has failed: with its repair, or else with the failure.
func (c *client) mend(ctx context.Context, r request, failure *wire.Error) {
	c.dropUnnamed(r)
	s, err := c.readSettings()
	if err != nil || s.Repair == repairOff {
		c.fail(ctx, r, failure)
		return
	}
	found := c.remedyFor(ctx, s, r, failure)
	if !found.applies(s.Repair) {
		c.withhold(ctx, s, r, failure, found)
		return
	}
	err = c.apply(ctx, s, r, found.reply())
	if again, ok := errors.AsType[*wire.Error](err); ok && aboutText(again) {
		c.withhold(ctx, s, r, failure, remedy{doubt: "a literal does not suit the repair that was found for others"})
		return
	}
	c.service.count(s, outcomeOf(found), failure, found)
	c.notice(s, fmt.Sprintf("the query failed (%s) and was repaired %s\n%s", c.decode(failure.Message), found.how, found.statement.SQL))
	if err != nil {
		c.fail(ctx, r, c.forClient(err))
	} else if r.simple {
		c.ready()
	}
}

func (c *client) apply(ctx context.Context, s *scope, r request, fixed reply) error {
	c.previous = append(c.previous[:0], c.encode(fixed.sql)...)
	if r.simple {
		c.loan.Send(&pgproto3.Close{ObjectType: 'P'}) // a Query that runs takes the unnamed portal
		return c.db.Answer(ctx, fixed.sql)
	}
	return c.pin(ctx, r.Parse, &pinned{reply: fixed, repairs: &r, view: s.view})
}

// withhold sends the failure, with the repair as a hint if there is one.
func (c *client) withhold(ctx context.Context, s *scope, r request, failure *wire.Error, found remedy) {
	outcome := refused
	if found.statement != nil {
		if outcome = suggested; failure.Hint == "" {
			failure.Hint = c.encode(strings.TrimSpace("pgjury suggests: " + oneLine(found.statement.SQL) + "\n" + found.doubt))
		}
	} else if s.Repair == repairEager && ctx.Err() == nil {
		c.notice(s, "no repair: "+found.doubt)
	}
	c.service.count(s, outcome, failure, found)
	c.fail(ctx, r, failure)
}

// dropUnnamed queues the end of the unnamed statement, which r would have replaced even by failing.
func (c *client) dropUnnamed(r request) {
	if r.Name == "" {
		c.loan.Send(&pgproto3.Close{ObjectType: 'S'})
	}
}

// fail ends r with an error, and leaves the server as an error of its own would.
func (c *client) fail(ctx context.Context, r request, failure *wire.Error) {
	if !r.simple || c.loan.State().Status != wire.Idle {
		c.db.Fail()
	}
	if c.tellFailure(ctx, failure); r.simple {
		c.ready()
	}
}

// stillRepairs checks a prepared repair once the schema, role or search_path
// has changed: the client's own statement may work now, or mean something else.
func (c *client) stillRepairs(ctx context.Context, s *scope, pin *pinned) error {
	r := pin.repairs
	if r == nil || pin.view == s.view {
		return nil
	}
	failure, failed := errors.AsType[*wire.Error](c.db.Check(ctx, r.Query, r.ParameterOIDs))
	if failed && !aboutText(failure) {
		return failure
	}
	if failed {
		if now := c.remedyFor(ctx, s, *r, failure); now.applies(s.Repair) && now.statement.SQL == pin.reply.sql {
			pin.view = s.view
			return nil
		}
	}
	return sandbox.ErrChanged
}

// outcome is how a repair ended, and its column in SHOW nl.repairs.
type outcome int

const (
	byRules outcome = iota
	byJury
	suggested
	refused
)

var outcomeNames = [...]string{"by_rules", "by_jury", "suggested", "refused"}

type repairCounts [len(outcomeNames)]atomic.Int64

func outcomeOf(applied remedy) outcome {
	if applied.byJury {
		return byJury
	}
	return byRules
}

// count also logs, since most drivers hide notices. The log gets no literal.
func (svc *Service) count(s *scope, o outcome, failure *wire.Error, found remedy) {
	total := svc.repairs[o].Add(1)
	if o != refused {
		svc.config.Log.Info("repair", "outcome", outcomeNames[o], "count", total, "database", s.database, "role", s.role,
			"sqlstate", failure.Code, "how", found.how, "sql", found.masked)
	}
}

func (counts *repairCounts) selectRow() string {
	var columns []string
	for o, name := range outcomeNames {
		columns = append(columns, fmt.Sprintf("%d::pg_catalog.int8 AS %s", counts[o].Load(), sqltext.QuoteIdent(name)))
	}
	return "SELECT " + strings.Join(columns, ", ")
}
