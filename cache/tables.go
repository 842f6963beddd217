package cache

import (
	"context"
	"errors"
	"fmt"
)

// migrations[n] takes a store from version n to n+1. One that has been released must not change.
var migrations = [][]string{{
	`CREATE TABLE pgjury_answers (id text PRIMARY KEY, answer text NOT NULL, at bigint NOT NULL, size bigint NOT NULL)`,
	`CREATE TABLE pgjury_fixes (id text PRIMARY KEY, family text NOT NULL,
		database_name text NOT NULL, role_name text NOT NULL, application text NOT NULL,
		statement text NOT NULL, code text NOT NULL, message text NOT NULL, fix text NOT NULL, doubt text NOT NULL, recipe text NOT NULL, outcome text NOT NULL,
		review text NOT NULL, failures bigint NOT NULL, first_at bigint NOT NULL, at bigint NOT NULL, size bigint NOT NULL)`,
	`CREATE INDEX pgjury_reviews ON pgjury_fixes (id) WHERE review <> ''`,
	`CREATE TABLE pgjury_audit (client text NOT NULL, pid bigint NOT NULL, database_name text NOT NULL, role_name text NOT NULL,
		application text NOT NULL, kind text NOT NULL, request text NOT NULL, outcome text NOT NULL, detail text NOT NULL, query text NOT NULL,
		tokens bigint NOT NULL, milliseconds bigint NOT NULL, at bigint NOT NULL, size bigint NOT NULL)`,
	`CREATE INDEX pgjury_audit_at ON pgjury_audit (at)`,
	`CREATE TABLE pgjury_counters (id text PRIMARY KEY, total bigint NOT NULL, at bigint NOT NULL, size bigint NOT NULL)`,
}}

var errNewer = errors.New("the store was written by a later release of pgjury")

func (s *Store) migrate(ctx context.Context) error {
	const current = `SELECT coalesce(max(version), 0) FROM pgjury_versions`
	var version int
	if err := s.db.PingContext(ctx); err != nil {
		return err
	} else if s.db.QueryRowContext(ctx, current).Scan(&version) == nil && version == len(migrations) {
		return nil
	}
	if version == 0 && s.size == Existing {
		return errors.New("no proxy has made a store there")
	} else if old := s.reviews.Load(); version == 0 && old != nil {
		s.inherited = *old // a rejected fix must not come back with the loss
	}
	// Of two replicas that do this at once one fails, and finds it done the next time.
	tx, err := s.db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer tx.Rollback() //nolint:errcheck // after Commit there is nothing to undo
	if _, err := tx.ExecContext(ctx, `CREATE TABLE IF NOT EXISTS pgjury_versions (version integer PRIMARY KEY)`); err != nil {
		return err
	}
	if err := tx.QueryRowContext(ctx, current).Scan(&version); err != nil {
		return err
	} else if version > len(migrations) {
		return fmt.Errorf("%w: its version is %d, and this one reads up to %d", errNewer, version, len(migrations))
	}
	for ; version < len(migrations); version++ {
		for _, statement := range append([]string{fmt.Sprintf(`INSERT INTO pgjury_versions VALUES (%d)`, version+1)}, migrations[version]...) {
			if _, err := tx.ExecContext(ctx, statement); err != nil {
				return err
			}
		}
	}
	return tx.Commit()
}

// shares divide the store's size, in percent. A review is never dropped, and neither is a count of today.
var shares = []struct {
	table, droppable string
	percent          int64
}{
	{"pgjury_audit", "kind <> 'repair'", 40},
	{"pgjury_audit", "kind = 'repair'", 20}, // a failing application must not push out the questions
	{"pgjury_answers", "true", 25},
	{"pgjury_fixes", "review = ''", 10},
	{"pgjury_counters", "id LIKE 'cancel %'", 5},
}

// trim drops the oldest records of each table that is over its share.
func (s *Store) trim(ctx context.Context) (err error) {
	const dropOldest = `DELETE FROM %[1]s WHERE %[2]s AND at <= (
		SELECT max(at) FROM (SELECT at, sum(size) OVER (ORDER BY at DESC) AS total FROM %[1]s WHERE %[2]s) AS newer WHERE total > %[3]d)`
	for _, share := range shares {
		_, failure := s.db.ExecContext(ctx, fmt.Sprintf(dropOldest, share.table, share.droppable, s.size*share.percent/100))
		err = errors.Join(err, failure)
	}
	const week = 7 * 24 * 3600 * 1_000_000
	_, failure := s.db.ExecContext(ctx, `DELETE FROM pgjury_counters WHERE at < $1`, now()-week)
	return errors.Join(err, failure)
}
