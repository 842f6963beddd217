package cache

import (
	"context"
	"slices"
	"strings"
	"time"
)

// Beyond queueLength waiting records, new ones are lost.
const queueLength, batchLength = 8192, 512

// A write is one statement for the writer.
type write struct {
	row   string // writes are made in its order, so that two replicas cannot deadlock
	query string
	args  []any
	size  int64
	done  chan struct{}
}

// record queues an INSERT whose last two parameters, the time and the record's size, it supplies.
func (s *Store) record(row, query string, args ...any) <-chan struct{} {
	size := int64(128) // for numbers, headers and index entries
	for _, arg := range args {
		if text, ok := arg.(string); ok {
			size += int64(len(text))
		}
	}
	return s.enqueue(write{row: row, query: query, args: append(args, now(), size), size: size})
}

// enqueue returns a channel that is closed when w is written or lost.
func (s *Store) enqueue(w write) <-chan struct{} {
	if w.done = make(chan struct{}); s != nil {
		select {
		case s.queue <- w:
			return w.done
		default:
			s.lost.Add(1)
		}
	}
	close(w.done)
	return w.done
}

// await gives a write that should survive a crash, or be seen by another proxy, the time to happen.
func (s *Store) await(done <-chan struct{}) {
	if s != nil && !s.unreadable.Load() {
		select {
		case <-done:
		case <-time.After(patience):
		}
	}
}

func (s *Store) writeUntil(ctx context.Context) {
	untrimmed, failing := s.size, false
	for {
		var batch []write
		select {
		case w := <-s.queue:
			batch = append(batch, w)
		case <-ctx.Done():
			if len(s.queue) == 0 || failing {
				return
			}
		}
		for len(s.queue) > 0 && len(batch) < batchLength {
			batch = append(batch, <-s.queue)
		}
		err := s.commit(batch)
		for _, w := range batch {
			close(w.done)
			untrimmed += w.size
		}
		if err != nil {
			s.lost.Add(int64(len(batch)))
		}
		if err != nil && !failing {
			s.log.Error("the store cannot be written, and traffic goes on without it", "reason", err)
		} else if err == nil && failing {
			s.log.Info("the store can be written again")
		}
		if failing = err != nil; !failing && s.size > 0 && untrimmed > s.size/16 {
			untrimmed = 0
			s.trimOrLog()
		}
	}
}

func (s *Store) trimOrLog() {
	ctx, cancel := context.WithTimeout(context.Background(), 6*workTimeout)
	defer cancel()
	if err := s.trim(ctx); err != nil {
		s.log.Warn("could not drop the store's oldest records", "reason", err)
	}
}

func (s *Store) commit(batch []write) error {
	ctx, cancel := context.WithTimeout(context.Background(), workTimeout)
	defer cancel()
	tx, err := s.db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer tx.Rollback() //nolint:errcheck // after Commit there is nothing to undo
	slices.SortStableFunc(batch, func(a, b write) int { return strings.Compare(a.row, b.row) })
	for _, w := range batch {
		if _, err := tx.ExecContext(ctx, w.query, storable(w.args)...); err != nil {
			return err
		}
	}
	return tx.Commit()
}

// CheckWrite returns the error that a write would meet.
func (s *Store) CheckWrite() error {
	return s.commit([]write{{query: addToCounter, args: []any{"check", 1, now(), 0}}})
}
