package main

import (
	"cmp"
	"context"

	"pgjury/cache"
)

type auditCommand struct {
	storeFlag
	Last uint `default:"50" placeholder:"N" help:"How many entries to print (default ${default})."`
	JSON bool `help:"Print JSON, which has more fields."`
}

func (c *auditCommand) Run() error {
	return c.use(func(ctx context.Context, store *cache.Store) error {
		events, err := store.Events(ctx, int(c.Last))
		if err != nil {
			return err
		} else if c.JSON {
			return printJSON(append([]cache.Event{}, events...))
		}
		rows := [][]any{{"TIME", "CLIENT", "PID", "LOGIN", "KIND", "OUTCOME", "REQUEST AND RESULT"}}
		for _, e := range events {
			rows = append(rows, []any{e.At, e.Client, e.PID, e.Role + "@" + e.Database, e.Kind, e.Outcome, e.Request},
				[]any{"", "", "", "", "", "", cmp.Or(e.SQL, e.Detail)})
		}
		return printTable(rows)
	})
}
