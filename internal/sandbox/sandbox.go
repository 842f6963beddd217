// Package sandbox runs statements on a client's own connection so that they
// cannot write, and leaves the connection as it found it.
//
// Every statement goes through Parse, under a name of ours, inside a read-only
// transaction or savepoint that is then rolled back. A simple Query is never
// sent, since that would destroy the client's unnamed statement.
package sandbox

import (
	"context"
	"crypto/rand"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"

	"pgjury/wire"
)

// The names of our savepoint, statements and portals. No client can have them.
var (
	savepoint = "pgjury_" + strings.ToLower(rand.Text()[:12])
	own       = savepoint + "_own"   // for our fixed commands
	inner     = savepoint + "_inner" // for the statement in the sandbox
)

// Conn is one client's connection. Its methods need a loan from Borrow. Only
// Stream, Query, Describe, Check and Ping may be called concurrently.
type Conn struct {
	mu    sync.Mutex
	loan  *wire.Loan
	limit time.Duration

	adopted bool   // the client's implicit transaction has been made a block; see Begin
	begins  uint64 // wire.State.Begins at that time
	portals int    // made so far, to name the next
}

// Borrow gives c a loan, or takes it away with nil.
func (c *Conn) Borrow(loan *wire.Loan) { c.loan = loan }

// Limit sets the time that each statement may take from now on. The client's
// statement_timeout applies if it is shorter.
func (c *Conn) Limit(limit time.Duration) { c.limit = limit }

// enterSQL also fixes how SQL text is read, so that the server reads it as our parser did.
const enterSQL = `SELECT pg_catalog.set_config('transaction_read_only', 'on', true),
	pg_catalog.set_config('standard_conforming_strings', 'on', true),
	pg_catalog.set_config('client_encoding', 'UTF8', true),
	pg_catalog.set_config('statement_timeout', least(nullif(
		extract(epoch FROM pg_catalog.current_setting('statement_timeout')::interval) * 1000, 0), $1::int)::int::pg_catalog.text, true)`

// inside makes the requests that body queues inside a sandbox, and reports their
// replies to each. Whatever happens, the connection is then as it was.
func (c *Conn) inside(ctx context.Context, each func(pgproto3.BackendMessage), body func()) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	nested, err := c.enter(ctx)
	if err != nil {
		return err
	}
	if nested && ctx.Done() != nil {
		// A cancel that hit SAVEPOINT or RELEASE would abort the client's
		// transaction, so they get round trips of their own.
		if err = c.wait(nil); err == nil {
			body()
			err = c.loan.Wait(ctx, each)
		}
		return c.restore(nested, err)
	}
	body()
	c.leave(nested)
	if err := c.loan.Wait(ctx, each); err != nil {
		return c.restore(nested, err)
	}
	return nil
}

// forClient is like inside for a run whose error will be the client's own. The
// caller must then Fail its transaction, so that needs no restoring.
func (c *Conn) forClient(ctx context.Context, body func()) error {
	nested, err := c.enter(ctx)
	if err != nil {
		return err
	}
	body()
	c.leave(nested)
	if err = c.loan.Wait(ctx, nil); err != nil && !nested {
		return c.restore(nested, err)
	}
	return err
}

// restore leaves the sandbox after a round trip that failed with cause, or did not include leaving.
func (c *Conn) restore(nested bool, cause error) error {
	switch c.loan.State().Status {
	case wire.Idle: // it failed before BEGIN or after ROLLBACK
		return cause
	case wire.Skipping:
		c.loan.Send(&pgproto3.Sync{})
	}
	c.leave(nested)
	if err := c.wait(nil); err != nil {
		c.loan.Abandon(err) // the client must not go on in a state that is not its own
		return wire.ErrClosed
	}
	return cause
}

// enter queues the start of a sandbox, and reports whether it is nested in a transaction.
func (c *Conn) enter(ctx context.Context) (nested bool, err error) {
	if err := context.Cause(ctx); err != nil {
		return false, err
	}
	if err := c.protectBatch(); err != nil {
		return false, err
	}
	begin := "BEGIN"
	if nested = c.loan.State().Status != wire.Idle; nested {
		begin = "SAVEPOINT " + savepoint
	}
	c.command(begin)
	c.command(enterSQL, strconv.FormatInt(max(1, c.limit.Milliseconds()), 10))
	return nested, nil
}

func (c *Conn) leave(nested bool) {
	c.close(own)
	c.close(inner)
	if nested {
		c.command("ROLLBACK TO " + savepoint)
		c.command("RELEASE " + savepoint)
	} else {
		c.command("ROLLBACK")
	}
	c.loan.Send(&pgproto3.Sync{})
}

// command queues one of our own statements, whose rows are of no interest.
func (c *Conn) command(sql string, args ...string) {
	c.loan.Send(&pgproto3.Parse{Name: own, Query: sql}, bind(own, args), &pgproto3.Execute{Portal: own})
	c.close(own)
}

func (c *Conn) close(name string) {
	c.loan.Send(&pgproto3.Close{ObjectType: 'P', Name: name}, &pgproto3.Close{ObjectType: 'S', Name: name})
}

func bind(name string, args []string) *pgproto3.Bind {
	msg := &pgproto3.Bind{DestinationPortal: name, PreparedStatement: name}
	for _, arg := range args {
		msg.Parameters = append(msg.Parameters, []byte(arg))
	}
	return msg
}

// wait makes a round trip that must not be cancelled.
func (c *Conn) wait(each func(pgproto3.BackendMessage)) error {
	return c.loan.Wait(context.Background(), each)
}

// speakToClient undoes the sandbox's encoding, for replies that are the client's.
func (c *Conn) speakToClient() {
	if encoding := c.loan.State().Encoding; encoding != "UTF8" && encoding != "" {
		c.command("SELECT pg_catalog.set_config('client_encoding', $1, true)", encoding)
	}
}
