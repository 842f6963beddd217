package main

import (
	"cmp"
	"context"
	"fmt"

	"pgjury/cache"
)

type fixesCommand struct {
	storeFlag
	List    listFixesCommand `cmd:"" default:"withargs" help:"List each shape of failing read, the commonest first."`
	Approve reviewCommand    `cmd:"" set:"review=approved" help:"Apply a suggested fix from now on."`
	Reject  reviewCommand    `cmd:"" set:"review=rejected" help:"Stop applying or suggesting a fix."`
	Reset   reviewCommand    `cmd:"" set:"review=" help:"Undo approve or reject."`
}

type listFixesCommand struct {
	JSON bool `help:"Print JSON."`
}

func (c *listFixesCommand) Run(parent *fixesCommand) error {
	return parent.use(func(ctx context.Context, store *cache.Store) error {
		fixes, err := store.Fixes(ctx)
		if err != nil {
			return err
		} else if c.JSON {
			return printJSON(append([]cache.Fix{}, fixes...))
		}
		rows := [][]any{{"ID", "COUNT", "STATE", "ROLE", "APPLICATION", "STATEMENT, ERROR AND FIX"}}
		for _, f := range fixes {
			rows = append(rows, []any{f.ID, f.Count, cmp.Or(f.Review, f.Outcome), f.Role + "@" + f.Database, f.Application, f.Statement},
				[]any{"", "", "", "", "", f.Code + ": " + f.Message}, []any{"", "", "", "", "", cmp.Or(f.Fix, "(no fix)")})
			if f.Doubt != "" {
				rows = append(rows, []any{"", "", "", "", "", f.Doubt})
			}
		}
		return printTable(rows)
	})
}

type reviewCommand struct {
	IDs    []string `arg:"" name:"id" help:"From the list."`
	Review string   `hidden:"" env:"-" default:"${review}"`
}

func (c *reviewCommand) Run(parent *fixesCommand) error {
	return parent.use(func(ctx context.Context, store *cache.Store) error {
		for _, id := range c.IDs {
			fix, err := store.Review(ctx, id, c.Review)
			if err != nil {
				return err
			}
			fmt.Printf("%s %s: %s\n", cmp.Or(c.Review, "reset"), id, printable(cmp.Or(fix.Fix, fix.Statement)))
		}
		return nil
	})
}
