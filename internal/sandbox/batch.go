package sandbox

import (
	"cmp"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5/pgproto3"

	"pgjury/wire"
)

// Adopted reports whether the client's batch has to be ended by EndBatch.
func (c *Conn) Adopted() bool { return c.adopted }

// ClientBegan reports whether the client has made an adopted block its own with BEGIN.
func (c *Conn) ClientBegan() bool { return c.loan.State().Begins != c.begins }

// Begin makes sure of a transaction block, adopting the client's implicit
// transaction until its Sync if need be. Only in a block can we use savepoints,
// and send a Sync of our own without committing half of the client's batch.
func (c *Conn) Begin() error {
	state := c.loan.State()
	if state.Status == wire.InBlock || state.Status == wire.Aborted {
		return nil
	}
	var err error
	inBlock := false
	if state.Status == wire.Unsure {
		inBlock, err = c.beginUnsure()
	} else {
		c.command("BEGIN")
		err = c.wait(nil)
	}
	if !inBlock {
		c.adopted, c.begins = true, state.Begins
	}
	return err
}

// beginUnsure sends BEGIN, and learns from its warning whether there was a block already.
func (c *Conn) beginUnsure() (inBlock bool, err error) {
	const setLevel = "SELECT pg_catalog.set_config('client_min_messages', $1, true)"
	var level string
	c.command("SHOW client_min_messages")
	c.command(setLevel, "warning")
	c.command("BEGIN")
	err = c.wait(func(msg pgproto3.BackendMessage) {
		switch msg := msg.(type) {
		case *pgproto3.DataRow:
			level = cmp.Or(level, string(msg.Values[0]))
		case *pgproto3.NoticeResponse:
			inBlock = inBlock || msg.Code == pgerrcode.ActiveSQLTransaction
		}
	})
	if err == nil {
		c.command(setLevel, level)
		err = c.wait(nil)
	}
	return inBlock, err
}

// EndBatch does what the client's Sync would have done without us, short of
// sending ReadyForQuery. The error is that of the commit.
func (c *Conn) EndBatch() error {
	state := c.loan.State()
	ours := c.adopted && !c.ClientBegan()
	c.adopted = false
	if state.Status == wire.Idle {
		return nil
	}
	if !ours || state.Status != wire.InBlock {
		if err := c.sync(); !ours || c.loan.State().Status == wire.Idle {
			return err
		}
	}
	c.command("COMMIT") // rolls back if the batch has failed
	err := c.sync()
	if err != nil {
		c.closeSkipped()
	}
	return err
}

// closeSkipped closes the statement of a command that has failed.
func (c *Conn) closeSkipped() {
	c.close(own)
	_ = c.sync()
}

// protectBatch makes a Sync of ours harmless.
func (c *Conn) protectBatch() error {
	if c.loan.State().Status == wire.Idle {
		return nil
	}
	return c.Begin()
}

func (c *Conn) sync() error {
	c.loan.Send(&pgproto3.Sync{})
	return c.wait(nil)
}

// Fail puts the server in the state that an error of its own would have: the
// transaction aborted, and requests skipped until Sync. Without that, COMMIT
// would keep half of a transaction in which the client has seen an error.
func (c *Conn) Fail() {
	if c.loan.State().Status == wire.Skipping {
		// The requests that close our statements were skipped too. A Sync
		// commits nothing now that the transaction has failed.
		c.loan.Send(&pgproto3.Sync{})
	}
	c.close(own)
	c.close(inner)
	c.loan.Send(&pgproto3.Execute{Portal: "pgjury returned an error to the client"})
	_ = c.wait(nil)
}

// Ping keeps the server's idle timeouts from ending the connection.
func (c *Conn) Ping() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := c.protectBatch(); err != nil {
		return err
	}
	return c.sync()
}
