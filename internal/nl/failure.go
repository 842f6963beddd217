package nl

import (
	"context"
	"errors"
	"hash/maphash"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5/pgproto3"

	"pgjury/internal/marker"
	"pgjury/internal/sqltext"
	"pgjury/wire"
)

// textErrors are the SQLSTATEs that can be about a statement's own text.
var textErrors = []string{
	pgerrcode.SyntaxError, pgerrcode.UndefinedColumn, pgerrcode.UndefinedTable, pgerrcode.UndefinedFunction,
	pgerrcode.UndefinedObject, pgerrcode.InvalidSchemaName, pgerrcode.AmbiguousColumn, pgerrcode.AmbiguousFunction,
	pgerrcode.GroupingError, pgerrcode.WindowingError, pgerrcode.InvalidColumnReference, pgerrcode.DatatypeMismatch,
	pgerrcode.CannotCoerce, pgerrcode.WrongObjectType, pgerrcode.FeatureNotSupported,
	pgerrcode.InvalidTextRepresentation, pgerrcode.InvalidDatetimeFormat, pgerrcode.DatetimeFieldOverflow,
}

// aboutText reports whether the server refused a statement for how it is
// written. Only such an error has a position, and nothing has run before it.
func aboutText(failure *wire.Error) bool {
	return failure.Position > 0 && failure.Where == "" && failure.InternalQuery == "" && slices.Contains(textErrors, failure.Code)
}

// textOf returns the SQL of a Query or Parse.
func textOf(msg wire.Message) []byte {
	text, rest := cString(msg.Body)
	if msg.Type == wire.Parse {
		text, _ = cString(rest)
	}
	return text
}

// repairable reports whether a Query or Parse may be repaired if it fails.
func repairable(msg wire.Message) bool {
	text := textOf(msg)
	if msg.Truncated || len(text) > maxText {
		return false
	}
	sql := sqltext.PlainSpaces(strings.ToValidUTF8(string(text), "x")) // in another encoding, that is a letter
	return sqltext.LooksLikeRead(sql) && !sqltext.IsProbe(sql) && !sqltext.LooksInjected(sql) &&
		(msg.Type == wire.Parse || sqltext.Parameters(sql) == nil)
}

// mayRepair is false if it is known, without asking the server, that repair is off.
func (c *client) mayRepair() bool {
	own := c.overrides["repair"]
	return !c.neverRepairs && (own.session != repairOff || own.local != nil)
}

func (c *client) ClaimsFailure(msg wire.Message, failure *wire.Error) bool {
	if !aboutText(failure) {
		return false
	}
	if msg.Type == 0 {
		for _, shape := range c.spared { // in a pipeline it can be any of them
			c.service.trusted.remove(shape)
		}
		return false
	}
	return c.mayRepair() && repairable(msg)
}

// trusted holds the shapes of reads that need no precheck, since they did not
// fail the last time. A shape that another displaces is merely checked again.
type trusted struct {
	seed   maphash.Seed
	shapes [1 << 16]atomic.Uint64
}

func (t *trusted) place(shape uint64) *atomic.Uint64 { return &t.shapes[shape%uint64(len(t.shapes))] }
func (t *trusted) has(shape uint64) bool             { return t.place(shape).Load() == shape }
func (t *trusted) add(shape uint64)                  { t.place(shape).Store(shape) }
func (t *trusted) remove(shape uint64)               { t.place(shape).CompareAndSwap(shape, 0) }

// watch takes note of a statement that is not ours, and reports whether it needs a precheck.
func (c *client) watch(text []byte, mendable bool) bool {
	verb := marker.Verb(text)
	reads := sqltext.BeginsRead(verb)
	if reads || sqltext.BeginsChange(verb) {
		if c.previous = c.previous[:0]; len(text) <= maxText {
			c.previous = append(c.previous, text...)
		}
	}
	if !reads || mendable || len(text) > maxText || !c.mayRepair() {
		return false
	}
	shape := c.loginHash ^ marker.Shape(c.service.trusted.seed, text)
	if c.service.trusted.has(shape) {
		c.spare(shape)
	} else {
		c.unchecked = shape
	}
	return c.unchecked != 0
}

func (c *client) spare(shape uint64) {
	copy(c.spared[1:], c.spared[:])
	c.spared[0] = shape
}

// precheck has the server parse a read whose failure could not be taken back,
// as in a transaction. It reports whether that failed, and msg is answered.
func (c *client) precheck(ctx context.Context, msg wire.Message) bool {
	status := c.loan.State().Status
	if c.unchecked == 0 || status == wire.Aborted {
		return false
	}
	if r, ok := newRequest(msg); ok && (status == wire.Idle || status == wire.InBlock) && !c.misreads(r.Query) && repairable(msg) {
		failure, failed := errors.AsType[*wire.Error](c.db.Check(ctx, r.Query, r.ParameterOIDs))
		switch {
		case failed && aboutText(failure):
			c.mend(ctx, r, failure)
			return true
		case failed && unlucky(failure) || ctx.Err() != nil: // a second try would wait for the same lock again
			c.dropUnnamed(r)
			c.fail(ctx, r, failure)
			return true
		}
	}
	c.service.trusted.add(c.unchecked)
	c.spare(c.unchecked)
	return false
}

// request is a Parse, or a simple Query in the form of one.
type request struct {
	pgproto3.Parse
	simple bool
}

func newRequest(msg wire.Message) (r request, ok bool) {
	if msg.Type == wire.Parse {
		return r, r.Decode(msg.Body) == nil
	}
	var query pgproto3.Query
	err := query.Decode(msg.Body)
	return request{pgproto3.Parse{Query: query.String}, true}, err == nil
}
