package nl

import (
	"bytes"
	"cmp"
	"context"
	"slices"

	"github.com/jackc/pgx/v5/pgproto3"

	"pgjury/internal/marker"
	"pgjury/internal/sandbox"
	"pgjury/wire"
)

// client is the wire.Handler of one connection.
type client struct {
	service *Service
	loan    *wire.Loan // during Serve and Mend
	db      sandbox.Conn

	login        login
	neverRepairs bool
	tokens       int64       // spent on the present request
	experiment   *Experiment // nil for a real client

	needsTip     bool // it is psql, and has not yet been told that psql drops -- comments
	overrides    overrides
	pins         pins
	seen         *scope // at the last question
	last         []lastRow
	conversation conversation

	previous  []byte    // its last read or change of rows, for a complaint
	parsed    []byte    // the name of its last statement
	loginHash uint64    // a hash of its user and database
	unchecked uint64    // the shape of its last statement, if that needs a precheck
	spared    [8]uint64 // the last shapes that were spared one
}

// cString splits body after its first NUL-terminated string.
func cString(body []byte) (s, rest []byte) {
	s, rest, _ = bytes.Cut(body, []byte{0})
	return s, rest
}

func (c *client) Claims(msg wire.Message, mendable bool) bool {
	switch msg.Type {
	case wire.Query:
		c.parsed = c.parsed[:0]
		return c.concerns(msg, mendable) || c.db.Adopted() || c.pins.holdUnnamed()
	case wire.Parse:
		name, _ := cString(msg.Body)
		c.parsed = append(c.parsed[:0], significant(name)...)
		return c.concerns(msg, mendable) || c.pins.statement(name) != nil
	case wire.Bind:
		_, rest := cString(msg.Body)
		if name, _ := cString(rest); !bytes.Equal(significant(name), c.parsed) {
			c.previous = c.previous[:0] // we do not know what it runs
		}
	case wire.Sync, wire.FunctionCall:
		return c.db.Adopted()
	}
	return c.pins.concern(msg)
}

// concerns reports whether a statement may be ours, needs a precheck or changes our settings.
func (c *client) concerns(msg wire.Message, mendable bool) bool {
	text := textOf(msg)
	kind := marker.First(text)
	c.unchecked = 0
	mayHideComplaint := bytes.IndexByte(text, '\\') >= 0 && marker.MayComplain(text) // see misreads
	if kind.Ours() || kind == marker.Empty && c.needsTip && !msg.Truncated || c.watch(text, mendable) || mayHideComplaint {
		return true
	}
	return (len(c.overrides) > 0 || c.conversation.typed != "") && slices.ContainsFunc(marker.Split(text), changesSettings)
}

func (c *client) borrow(loan *wire.Loan) {
	c.loan = loan
	c.db.Borrow(loan)
}

func (c *client) Serve(ctx context.Context, loan *wire.Loan, msg wire.Message) bool {
	c.borrow(loan)
	defer c.borrow(nil)
	c.pins.expire(loan.State())
	switch msg.Type {
	case wire.Query:
		return c.query(ctx, msg)
	case wire.Sync:
		c.ready()
		return true
	case wire.FunctionCall:
		return c.endBatchBefore()
	}
	answered, err := c.extended(ctx, msg)
	if err != nil {
		c.db.Fail()
		c.tellError(ctx, err)
	}
	return answered || err != nil
}

// query answers a simple Query if all of its statements are ours.
func (c *client) query(ctx context.Context, msg wire.Message) bool {
	c.pins.dropStatement(nil)
	c.closePortal(nil)
	statements, ours := c.sort(textOf(msg), msg.Truncated)
	if !ours {
		return c.db.Adopted() && c.endBatchBefore() || c.precheck(ctx, msg)
	}
	for _, statement := range statements {
		if err := c.run(ctx, statement); err != nil {
			c.fail(ctx, request{simple: true}, c.forClient(err))
			return true
		}
	}
	c.ready()
	return true
}

// sort returns the statements of text and whether we answer them. If not,
// they are about to go to the server, and it takes note of them.
func (c *client) sort(text []byte, truncated bool) (statements []marker.Statement, ours bool) {
	if c.misreads(string(text)) {
		text = []byte(oldEscapes.Replace(string(text)))
	}
	statements = marker.Split(text)
	if slices.ContainsFunc(statements, marker.Statement.Complains) { // its SQL must not be sent
		return slices.DeleteFunc(statements, func(s marker.Statement) bool { return !c.knowsSetting(s) }), true
	}
	ours = len(statements) > 0
	for _, statement := range statements {
		ours = ours && statement.Kind.Ours() && c.knowsSetting(statement)
	}
	// Of a truncated text we can only answer a question, by refusing its length.
	if ours && truncated && len(statements[len(statements)-1].Text) <= maxText {
		ours = false
	}
	if !ours {
		c.overrides.yieldTo(statements)
	}
	if slices.ContainsFunc(statements, func(s marker.Statement) bool { return s.Kind == marker.ResetAll }) { // a pool is passing it on
		c.conversation, c.last = conversation{}, nil
	}
	if len(statements) == 0 && c.needsTip {
		c.needsTip = false
		c.tell("NOTICE", "00000", psqlTip)
	}
	return statements, ours
}

const psqlTip = "the query was empty: psql drops a leading -- comment. To ask a question, type  nl: your question;"

func (c *client) run(ctx context.Context, statement marker.Statement) error {
	if err := c.checkNotAborted(); err != nil {
		return err
	}
	if changesSettings(statement) {
		return c.set(statement)
	}
	reply, err := c.resolve(ctx, statement, nil)
	if err != nil {
		return err
	}
	return reply.ran(c.db.Answer(ctx, reply.sql))
}

func (c *client) checkNotAborted() error {
	if c.loan.State().Status == wire.Aborted {
		return wire.Errorf("25P02", "current transaction is aborted, commands ignored until end of transaction block")
	}
	return nil
}

// ready ends a batch or a simple Query that the server has not seen the end of.
func (c *client) ready() {
	if err := c.db.EndBatch(); err != nil {
		c.tellError(context.Background(), err)
	}
	c.tellReady()
}

func (c *client) tellReady() {
	c.loan.Tell(&pgproto3.ReadyForQuery{TxStatus: byte(c.loan.State().Status)})
}

// endBatchBefore ends an adopted batch ahead of a Query or FunctionCall, and
// reports whether that failed, which answers the request. The server would make
// the request part of the batch, so the client's own work cannot be committed first.
func (c *client) endBatchBefore() bool {
	var err error
	if c.loan.State().Executed && !c.db.ClientBegan() {
		c.db.Fail()
		err = wire.Errorf("0A000", "a batch that holds a question and other statements must end with Sync")
	}
	if err = cmp.Or(c.db.EndBatch(), err); err != nil {
		c.tellError(context.Background(), err)
		c.tellReady()
	}
	return err != nil
}
