package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"

	"pgjury/cache"
)

type storeFlag struct {
	Store string `placeholder:"PATH|URL|none" help:"An SQLite file, or a postgres:// URL that replicas can share (default ~/.local/state/pgjury/store.db)."`
}

func (f storeFlag) location() (string, error) {
	if f.Store != "" {
		return f.Store, nil
	}
	return cache.DefaultPath()
}

// open returns nil for none. Along with cache.ErrUnavailable it returns a Store all the same.
func (f storeFlag) open(ctx context.Context, size int64, log *slog.Logger) (store *cache.Store, err error) {
	location, err := f.location()
	if err == nil && location != "none" {
		store, err = cache.Open(ctx, location, size, log)
	}
	if err != nil {
		err = fmt.Errorf("--store: %w", err)
	}
	return store, err
}

// use opens a store that a proxy has made, for as long as work takes.
func (f storeFlag) use(work func(context.Context, *cache.Store) error) error {
	ctx, stop := interruptible()
	defer stop()
	store, err := f.open(ctx, cache.Existing, newLog(slog.LevelError))
	if store == nil {
		return fmt.Errorf("%w; give the --store that the proxy runs with", cmp.Or(err, errors.New("none has no records")))
	}
	return errors.Join(work(ctx, store), store.Close())
}
