package nl

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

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
	if err != nil || s.Repair == repairOff || hintAtCall(r.Query, failure) {
		c.fail(ctx, r, failure)
		return
	}
	start, reviews := time.Now(), c.service.config.Store.Reviews()
	found := c.remedyFor(ctx, s, r, failure)
	if !found.applies(s.Repair) {
		c.withhold(ctx, s, r, failure, found, start)
		return
	}
	err = c.apply(ctx, r, &pinned{reply: found.reply(), repairs: &r, view: s.view, reviews: reviews})
	if again, ok := errors.AsType[*wire.Error](err); ok && aboutText(again) {
		unsuited := remedy{known: found.known, doubt: "the repair that was found earlier does not suit this statement"}
		c.withhold(ctx, s, r, failure, unsuited, start)
		return
	}
	c.count(s, outcomeOf(found), r, failure, found, start)
	c.notice(s, fmt.Sprintf("the query failed (%s) and was repaired %s\n%s", c.decode(failure.Message), found.how, found.statement.SQL))
	if err != nil {
		c.fail(ctx, r, c.forClient(err))
	} else if r.simple {
		c.ready()
	}
}

func (c *client) apply(ctx context.Context, r request, fixed *pinned) error {
	c.previous = append(c.previous[:0], c.encode(fixed.reply.sql)...)
	if r.simple {
		c.loan.Send(&pgproto3.Close{ObjectType: 'P'}) // a Query that runs takes the unnamed portal
		return c.db.Answer(ctx, fixed.reply.sql)
	}
	return c.pin(ctx, r.Parse, fixed)
}

// withhold sends the failure, with the repair as a hint if there is one.
func (c *client) withhold(ctx context.Context, s *scope, r request, failure *wire.Error, found remedy, start time.Time) {
	outcome := refused
	if why := found.doubt; found.statement != nil {
		if found.blocked {
			why = "It was not applied: the proxy has not been able to read its store."
		}
		if outcome = suggested; failure.Hint == "" {
			failure.Hint = c.encode(strings.TrimSpace("pgjury suggests: " + oneLine(found.statement.SQL) + "\n" + why))
		}
	} else if s.Repair == repairEager && ctx.Err() == nil {
		c.notice(s, "no repair: "+why)
	}
	c.count(s, outcome, r, failure, found, start)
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

// stillRepairs checks a prepared repair once the schema, role, search_path or a review
// has changed: the client's own statement may work now, or mean something else.
func (c *client) stillRepairs(ctx context.Context, s *scope, pin *pinned) error {
	r := pin.repairs
	reviews := c.service.config.Store.Reviews()
	if r == nil || pin.view == s.view && pin.reviews == reviews {
		return nil
	}
	failure, failed := errors.AsType[*wire.Error](c.db.Check(ctx, r.Query, r.ParameterOIDs))
	if failed && !aboutText(failure) {
		return failure
	}
	if failed {
		if now := c.remedyFor(ctx, s, *r, failure); now.applies(s.Repair) && now.statement.SQL == pin.reply.sql {
			pin.view, pin.reviews = s.view, reviews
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
	asApproved
	suggested
	refused
)

var outcomeNames = [...]string{"by_rules", "by_jury", "as_approved", "suggested", "refused"}

type repairCounts [len(outcomeNames)]atomic.Int64

func outcomeOf(applied remedy) outcome {
	if applied.approved {
		return asApproved
	} else if applied.byJury {
		return byJury
	}
	return byRules
}

func (counts *repairCounts) selectRow() string {
	var columns []string
	for o, name := range outcomeNames {
		columns = append(columns, fmt.Sprintf("%d::pg_catalog.int8 AS %s", counts[o].Load(), sqltext.QuoteIdent(name)))
	}
	return "SELECT " + strings.Join(columns, ", ")
}
