package eval

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"time"

	"pgjury/internal/sqltext"
)

// scratch copies a database and runs set-up SQL in the copy, which drop removes.
func (b *Bench) scratch(ctx context.Context, database string, setUp []string) (name string, drop func() error, err error) {
	name = "pgjury_scratch_" + strings.ToLower(rand.Text()[:10])
	drop = func() error {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Minute)
		defer cancel()
		return b.exec(ctx, database, "DROP DATABASE IF EXISTS "+name+" WITH (FORCE)")
	}
	if err := b.exec(ctx, database, "CREATE DATABASE "+name+" TEMPLATE "+sqltext.QuoteIdent(database),
		"ALTER DATABASE "+name+" SET search_path FROM CURRENT", "ALTER DATABASE "+name+" SET timezone FROM CURRENT"); err != nil {
		_ = drop() // a cancel may have come too late
		return "", nil, fmt.Errorf("set-up SQL runs only in a copy of the database, and making one failed: %w", err)
	}
	if err := b.exec(ctx, name, setUp...); err != nil {
		return "", nil, errors.Join(fmt.Errorf("the set-up SQL failed: %w", err), drop())
	}
	return name, drop, nil
}

func (b *Bench) exec(ctx context.Context, database string, statements ...string) error {
	conn, err := b.connect(ctx, database, nil, nil)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	for _, sql := range statements {
		if err := conn.Exec(ctx, sql).Close(); err != nil {
			return err
		}
	}
	return nil
}
