package sandbox

import (
	"bytes"
	"cmp"
	"context"
	"slices"
	"strconv"

	"github.com/jackc/pgx/v5/pgproto3"

	"pgjury/wire"
)

// Columns describes a result.
type Columns = []pgproto3.FieldDescription

// Stream runs sql and calls row with each row, as UTF-8 text that is valid
// during the call. It calls start first, once the server has accepted the text
// of the statement: an error before that depends on no data.
func (c *Conn) Stream(ctx context.Context, sql string, args []string, start func(Columns), row func([][]byte)) error {
	running := false
	return c.inside(ctx, func(msg pgproto3.BackendMessage) {
		switch msg := msg.(type) {
		case *pgproto3.RowDescription:
			running = true
			start(msg.Fields)
		case *pgproto3.DataRow:
			if running {
				row(msg.Values)
			}
		}
	}, func() {
		c.loan.Send(&pgproto3.Parse{Name: inner, Query: sql}, &pgproto3.Describe{ObjectType: 'S', Name: inner},
			bind(inner, args), &pgproto3.Execute{Portal: inner})
	})
}

// Query returns the rows of sql as text, with "" for NULL.
func (c *Conn) Query(ctx context.Context, sql string, args ...string) ([][]string, error) {
	var rows [][]string
	err := c.Stream(ctx, sql, args, func(Columns) {}, func(values [][]byte) { rows = append(rows, texts(values)) })
	return rows, err
}

func texts(values [][]byte) []string {
	row := make([]string, len(values))
	for i, value := range values {
		row[i] = string(value)
	}
	return row
}

// Bare is a Conn without the sandbox, which costs as much as a quick query does.
// It is for our own fixed reads of the catalog and of settings, in ASCII. Call
// Fail after an error.
type Bare struct{ *Conn }

// Query is like Conn.Query, but its text is in the client's encoding.
func (b Bare) Query(ctx context.Context, sql string, args ...string) (rows [][]string, err error) {
	if err := b.protectBatch(); err != nil {
		return nil, err
	}
	b.command(sql, args...)
	b.loan.Send(&pgproto3.Sync{})
	err = b.loan.Wait(ctx, func(msg pgproto3.BackendMessage) {
		if row, ok := msg.(*pgproto3.DataRow); ok {
			rows = append(rows, texts(row.Values))
		}
	})
	if err != nil {
		b.closeSkipped()
	}
	return rows, err
}

// Answer runs sql, and the client gets its result as that of a simple Query.
func (c *Conn) Answer(ctx context.Context, sql string) error {
	return c.forClient(ctx, func() {
		c.loan.Send(&pgproto3.Parse{Name: inner, Query: sql})
		c.speakToClient()
		c.loan.Send(bind(inner, nil))
		c.loan.Forward(&pgproto3.Describe{ObjectType: 'P', Name: inner}, &pgproto3.Execute{Portal: inner})
	})
}

// Prepared is SQL that the client will bind and execute. The server holds it
// only while a portal does, so that it cannot be run outside the sandbox.
type Prepared struct {
	SQL        string
	Parameters []uint32 // the types that the client declared
	Columns    Columns  // nil until Describe
}

// Describe sets p.Columns, and the types of the parameters that the client left open.
func (c *Conn) Describe(ctx context.Context, p *Prepared) error {
	return c.inside(ctx, func(msg pgproto3.BackendMessage) {
		if described, ok := msg.(*pgproto3.ParameterDescription); ok {
			p.Parameters = slices.Clone(described.ParameterOIDs)
		}
		keepColumns(&p.Columns)(msg)
	}, func() { c.describe(p) })
}

func (c *Conn) describe(p *Prepared) {
	c.loan.Send(&pgproto3.Parse{Name: inner, Query: p.SQL, ParameterOIDs: p.Parameters})
	c.speakToClient()
	c.loan.Send(&pgproto3.Describe{ObjectType: 'S', Name: inner})
}

func keepColumns(columns *Columns) func(pgproto3.BackendMessage) {
	return func(msg pgproto3.BackendMessage) {
		if description, ok := msg.(*pgproto3.RowDescription); ok {
			*columns = append(Columns{}, description.Fields...)
			for i := range *columns {
				(*columns)[i].Name = bytes.Clone((*columns)[i].Name)
			}
		}
	}
}

// ErrChanged is the server's error for a prepared statement that is out of date.
var ErrChanged error = &wire.Error{ErrorResponse: pgproto3.ErrorResponse{
	Severity: "ERROR", SeverityUnlocalized: "ERROR", Code: "0A000", Message: "cached plan must not change result type",
	Routine: "RevalidateCachedQuery", // drivers prepare again when they see it
}}

// Bind makes a portal from p with the formats in msg, and returns its name. The
// client is not told that name, so it cannot FETCH from it outside the sandbox:
// the portal that it asked for is as from BindNothing. Call Begin before it, and Fail after an error.
//
// The portal must outlive its savepoint, which is therefore released, not
// rolled back. That covers planning alone; rows come from Execute.
func (c *Conn) Bind(ctx context.Context, p *Prepared, msg pgproto3.Bind) (portal string, err error) {
	ctx, cancel := context.WithTimeout(ctx, c.limit) // a statement_timeout would outlive RELEASE
	defer cancel()
	if _, err := c.enter(ctx); err != nil {
		return "", err
	}
	c.describe(p)
	c.command("ROLLBACK TO " + savepoint)
	c.command("SET TRANSACTION READ ONLY")
	c.portals++
	asked := msg
	msg.PreparedStatement, msg.DestinationPortal = inner, savepoint+"_"+strconv.Itoa(c.portals)
	c.loan.Send(&msg)
	c.close(inner) // the portal holds on to the plan
	c.command("RELEASE " + savepoint)
	c.bindNothing(p, asked)
	var now Columns
	err = c.loan.Wait(ctx, keepColumns(&now))
	if now != nil && !slices.EqualFunc(now, p.Columns, sameColumn) {
		return "", ErrChanged
	}
	return msg.DestinationPortal, err
}

// BindNothing makes the portal that the client asks for from an empty statement.
func (c *Conn) BindNothing(p *Prepared, msg pgproto3.Bind) error {
	c.bindNothing(p, msg)
	return c.wait(nil)
}

func (c *Conn) bindNothing(p *Prepared, msg pgproto3.Bind) {
	msg.PreparedStatement = inner
	c.loan.Send(&pgproto3.Parse{Name: inner, ParameterOIDs: p.Parameters}, &msg)
	c.close(inner)
}

func sameColumn(a, b pgproto3.FieldDescription) bool {
	return bytes.Equal(a.Name, b.Name) && a.DataTypeOID == b.DataTypeOID && a.TypeModifier == b.TypeModifier
}

// Execute runs a portal from Bind, and the client gets its rows. The portal
// keeps its place when the sandbox is rolled back, as a cursor does.
func (c *Conn) Execute(ctx context.Context, msg *pgproto3.Execute) error {
	return c.forClient(ctx, func() {
		c.speakToClient()
		c.loan.Forward(msg)
	})
}

// Check has the server parse sql, which is in the client's encoding, as it would
// for the client. It takes one round trip, runs nothing, and leaves a
// transaction usable unless ctx ends.
func (c *Conn) Check(ctx context.Context, sql string, parameters []uint32) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := cmp.Or(context.Cause(ctx), c.protectBatch()); err != nil {
		return err
	}
	nested := c.loan.State().Status != wire.Idle
	if nested {
		c.command("SAVEPOINT " + savepoint)
	}
	c.loan.Send(&pgproto3.Parse{Name: inner, Query: sql, ParameterOIDs: parameters})
	c.close(inner)
	if c.loan.Send(&pgproto3.Sync{}); nested {
		c.leave(nested)
	}
	return c.loan.Wait(ctx, nil)
}
