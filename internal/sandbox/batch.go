package sandbox

import (
	"github.com/jackc/pgx/v5/pgproto3"

	"pgjury/wire"
)

// Adopted reports whether the client's batch has to be ended by EndBatch.
func (c *Conn) Adopted() bool { return c.adopted }

// Begin makes sure of a transaction block, adopting the client's implicit
// transaction until its Sync if need be. Only in a block can we use savepoints,
// and send a Sync of our own without committing half of the client's batch.
func (c *Conn) Begin() error {
	state := c.loan.State()
	if state.Status == wire.InBlock || state.Status == wire.Aborted {
		return nil
	}
	// A BEGIN inside a block does nothing but warn. If warnings are off we
	// cannot tell, and assume a block: at worst, SAVEPOINT then fails.
	inBlock := false
	listen := func(msg pgproto3.BackendMessage) {
		switch msg := msg.(type) {
		case *pgproto3.DataRow:
			inBlock = string(msg.Values[0]) == "error"
		case *pgproto3.NoticeResponse:
			inBlock = inBlock || msg.Code == "25001"
		}
	}
	if state.Status == wire.Unsure {
		c.command("SHOW client_min_messages")
		if err := c.wait(listen); err != nil || inBlock {
			return err
		}
	}
	c.command("BEGIN")
	err := c.wait(listen)
	if !inBlock {
		c.adopted, c.begins = true, state.Begins
	}
	return err
}

// EndBatch does what the client's Sync would have done without us, short of
// sending ReadyForQuery. The error is that of the commit.
func (c *Conn) EndBatch() error {
	state := c.loan.State()
	ours := c.adopted && state.Begins == c.begins // a BEGIN of the client's makes the block its own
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
		c.close(own)
		_ = c.sync()
	}
	return err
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
	if c.loan.State().Status != wire.Idle {
		if err := c.Begin(); err != nil {
			return err
		}
	}
	return c.sync()
}
