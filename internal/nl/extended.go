package nl

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5/pgproto3"

	"pgjury/cache"
	"pgjury/internal/marker"
	"pgjury/internal/sandbox"
	"pgjury/wire"
)

// pinned is one of our statements, or a repair, that the client has prepared.
type pinned struct {
	statement marker.Statement
	reply     reply // settled at Parse
	prepared  sandbox.Prepared

	conversation conversation // as a question left it

	repairs *request       // in place of statement: the client's own, which failed
	view    view           // in which it did
	reviews *cache.Reviews // as they were then
}

// Under the client's name for a pinned statement the server holds a stand-in,
// so that Close, DEALLOCATE and clashes of names work as always. It is empty,
// and has one more parameter, of a type that no client can send: that marks it
// as ours, and makes any other way of running it fail.
const standInType = 194 // pg_node_tree

// extended handles a claimed request of the extended protocol.
func (c *client) extended(ctx context.Context, msg wire.Message) (answered bool, err error) {
	name, rest := cString(msg.Body)
	switch msg.Type {
	case wire.Parse:
		return c.parse(ctx, msg)
	case wire.Bind:
		c.closePortal(name)
		statement, _ := cString(rest)
		pin, err := c.confirm(statement)
		if pin == nil || err != nil {
			return false, err
		}
		return true, c.bind(ctx, pin, msg)
	case wire.Describe:
		if name[0] == 'P' {
			return c.describePortal(name[1:])
		}
		return c.describeStatement(name[1:])
	case wire.Execute:
		var execute pgproto3.Execute
		if c.pins.hasPortal(name) && execute.Decode(msg.Body) == nil {
			return true, c.execute(ctx, c.pins.portal(name), execute.MaxRows)
		}
	case wire.Close:
		if name[0] == 'P' {
			c.closePortal(name[1:])
		} else {
			c.pins.dropStatement(name[1:])
		}
	}
	return false, nil
}

func (c *client) closePortal(name []byte) {
	if own := c.pins.portal(name).name; own != "" {
		c.loan.Send(&pgproto3.Close{ObjectType: 'P', Name: own})
		_ = c.loan.Wait(context.Background(), nil) // Close cannot fail
	}
	c.pins.dropPortal(name)
}

func (c *client) parse(ctx context.Context, msg wire.Message) (answered bool, err error) {
	name, _ := cString(msg.Body)
	c.pins.dropStatement(name) // it is being replaced, or was deallocated
	statements, ours := c.sort(textOf(msg), msg.Truncated)
	if !ours {
		return c.precheck(ctx, msg), nil
	}
	var parse pgproto3.Parse
	if len(statements) > 1 {
		return true, wire.Errorf("42601", "cannot insert multiple commands into a prepared statement")
	} else if !msg.Truncated && parse.Decode(msg.Body) != nil {
		return false, nil
	}
	pin := &pinned{statement: statements[0]}
	if err = c.checkNotAborted(); err == nil && !changesSettings(pin.statement) {
		pin.reply, err = c.resolve(ctx, pin.statement, &parse)
	}
	if kind := pin.statement.Kind; (kind == marker.Ask || kind == marker.AskSQL) && !asksForHelp.MatchString(pin.statement.Text) {
		pin.conversation = c.conversation
	}
	if err == nil {
		err = c.pin(ctx, parse, pin)
	}
	if err != nil {
		c.dropUnnamed(request{Parse: parse})
	}
	return true, err
}

// pin answers a Parse with the SQL of pin's reply.
func (c *client) pin(ctx context.Context, parse pgproto3.Parse, pin *pinned) error {
	pin.prepared = sandbox.Prepared{SQL: pin.reply.sql, Parameters: parse.ParameterOIDs}
	if pin.reply.sql != "" {
		if err := pin.reply.ran(c.db.Describe(ctx, &pin.prepared)); err != nil {
			return err
		}
	}
	parse.Query, parse.ParameterOIDs = "", append(slices.Clip(pin.prepared.Parameters), standInType)
	c.loan.Forward(&parse)
	err := c.loan.Wait(ctx, nil)
	if err == nil {
		c.pins.addStatement([]byte(parse.Name), pin)
	}
	return err
}

// confirm returns the pinned statement of this name, if there is one and SQL
// such as DEALLOCATE has not removed or replaced it.
func (c *client) confirm(name []byte) (*pinned, error) {
	pin := c.pins.statement(name)
	if pin == nil {
		return nil, nil
	}
	if err := c.checkNotAborted(); err != nil || len(name) == 0 {
		return pin, err
	}
	stands := false
	c.loan.Send(&pgproto3.Describe{ObjectType: 'S', Name: string(name)})
	err := c.loan.Wait(context.Background(), func(msg pgproto3.BackendMessage) {
		if parameters, ok := msg.(*pgproto3.ParameterDescription); ok {
			stands = slices.Contains(parameters.ParameterOIDs, standInType)
		}
	})
	if !stands || err != nil {
		c.pins.dropStatement(name)
		return nil, err
	}
	return pin, err
}

func (c *client) describeStatement(name []byte) (answered bool, err error) {
	pin, err := c.confirm(name)
	if pin == nil || err != nil {
		return false, err
	}
	var result wire.Encoder = &pgproto3.NoData{}
	if columns := pin.prepared.Columns; columns != nil {
		result = &pgproto3.RowDescription{Fields: columns}
	}
	c.loan.Tell(&pgproto3.ParameterDescription{ParameterOIDs: pin.prepared.Parameters}, result)
	return true, nil
}

func (c *client) describePortal(name []byte) (answered bool, err error) {
	own := c.pins.portal(name).name
	if own == "" {
		return false, nil
	}
	c.loan.Forward(&pgproto3.Describe{ObjectType: 'P', Name: own})
	return true, c.loan.Wait(context.Background(), nil)
}

func (c *client) bind(ctx context.Context, pin *pinned, msg wire.Message) (err error) {
	var bind pgproto3.Bind
	if msg.Truncated {
		return wire.Errorf("54000", "the parameters of a repair or a question are longer than %d kB", wire.MaxInspected>>10)
	} else if err := bind.Decode(msg.Body); err != nil {
		return wire.Errorf("08P01", "invalid Bind message: %v", err)
	}
	bound := portal{pinned: pin}
	if changesSettings(pin.statement) {
		err = c.db.BindNothing(&pin.prepared, bind)
	} else if bound.pinned, err = c.readyFor(ctx, pin, bind); err == nil {
		bound.name, err = c.db.Bind(ctx, &bound.prepared, bind)
		err = bound.reply.ran(err)
	}
	if err != nil {
		return err
	}
	c.loan.Tell(&pgproto3.BindComplete{})
	c.pins.addPortal([]byte(bind.DestinationPortal), bound, c.loan.State())
	return nil
}

func (c *client) readyFor(ctx context.Context, pin *pinned, bind pgproto3.Bind) (*pinned, error) {
	if isBoundLater(pin.statement) {
		return c.bindCall(ctx, *pin, bind)
	}
	if err := c.converse(ctx, pin); err != nil {
		return nil, err
	}
	return pin, c.refresh(ctx, pin)
}

// converse makes a prepared question the conversation's last. A follow-up is settled again if it now follows another.
func (c *client) converse(ctx context.Context, pin *pinned) error {
	if pin.conversation.typed == "" || pin.conversation == c.conversation {
		return nil
	}
	if followsUp(pin.conversation.typed) {
		r, err := c.resolve(ctx, pin.statement, nil)
		if err != nil {
			return err
		}
		pin.reply, pin.prepared.SQL, pin.conversation = r, r.sql, c.conversation
	}
	c.conversation = pin.conversation
	return nil
}

// refresh readies a pinned statement for another run. A question or repair keeps its
// SQL, which has to pass the guard again; SHOW gets the current value.
func (c *client) refresh(ctx context.Context, pin *pinned) error {
	if err := c.db.Begin(); err != nil {
		return err
	}
	if pin.statement.Kind == marker.Show {
		reply, err := c.resolve(ctx, pin.statement, nil)
		pin.prepared.SQL = reply.sql
		return err
	}
	scope, err := c.readScope(ctx)
	if err == nil {
		err = c.stillRepairs(ctx, scope, pin)
	}
	if err != nil {
		return err
	}
	return c.recheck(ctx, scope, pin.reply)
}

func (c *client) execute(ctx context.Context, bound portal, maxRows uint32) error {
	if err := c.checkNotAborted(); err != nil {
		return err
	}
	if changesSettings(bound.statement) {
		return c.set(bound.statement)
	}
	return bound.reply.ran(c.db.Execute(ctx, &pgproto3.Execute{Portal: bound.name, MaxRows: maxRows}))
}
