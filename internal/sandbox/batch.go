package sandbox

import (
	"errors"

	"github.com/jackc/pgx/v5/pgproto3"

	"pgjury/wire"
)

// Adopted reports whether the client's batch has to be ended by EndBatch.
func (c *Conn) Adopted() bool { return c.adopted }

// adopt turns the implicit transaction of a client that is between two Syncs
// into a block. Only then can we use savepoints, and send a Sync of our own
// without committing half of its batch.
func (c *Conn) adopt() error {
	state := c.loan.State()
	if state.Status != wire.InBatch && state.Status != wire.Unsure {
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

// Begin makes sure of a transaction block that lasts until the client's Sync.
func (c *Conn) Begin() error {
	if c.loan.State().Status == wire.Idle {
		c.loan.Send(&pgproto3.Close{ObjectType: 'S', Name: own}) // any request opens a batch
		if err := c.wait(nil); err != nil {
			return err
		}
	}
	return c.adopt()
}

// EndBatch does what the client's Sync would have done without us, short of
// sending ReadyForQuery. The error is that of the commit.
func (c *Conn) EndBatch() error {
	adopted := c.adopted
	c.adopted = false
	if c.loan.State().Status == wire.Idle {
		return nil
	}
	c.loan.Send(&pgproto3.Sync{})
	err := c.wait(nil)
	// If the client has since sent BEGIN, the block is its own.
	if state := c.loan.State(); adopted && state.Begins == c.begins && state.Status != wire.Idle {
		c.command("COMMIT") // rolls back if the batch has failed
		c.loan.Send(&pgproto3.Sync{})
		if err = c.wait(nil); err != nil {
			c.close(own)
			c.loan.Send(&pgproto3.Sync{})
			_ = c.wait(nil)
		}
	}
	return err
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
	err := c.adopt()
	c.loan.Send(&pgproto3.Sync{})
	return errors.Join(err, c.wait(nil))
}
