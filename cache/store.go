package cache

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
	_ "modernc.org/sqlite" // the driver "sqlite"
)

// A Store keeps what must outlive a proxy, or be shared by several. It is
// SQLite or Postgres, with one set of queries. No client waits long for it,
// and a failing Store, like a nil one, merely remembers nothing.
type Store struct {
	db   *sql.DB
	size int64
	log  *slog.Logger

	queue   chan write
	stop    context.CancelFunc
	working sync.WaitGroup

	reviews    atomic.Pointer[Reviews] // nil until they are first read
	inherited  Reviews                 // from before its tables were lost
	stillThere func() error            // for a file
	unreadable atomic.Bool
	lost       atomic.Int64
}

const (
	// patience is how long a client may wait for the Store.
	patience = 250 * time.Millisecond
	// pollEvery is how long a review takes to reach a proxy.
	pollEvery = time.Second
	// workTimeout bounds all that is done in the background.
	workTimeout = 10 * time.Second
)

// DefaultPath is in the user's state directory.
func DefaultPath() (string, error) {
	if dir := os.Getenv("XDG_STATE_HOME"); filepath.IsAbs(dir) {
		return filepath.Join(dir, "pgjury", "store.db"), nil
	}
	home, err := os.UserHomeDir()
	return filepath.Join(home, ".local", "state", "pgjury", "store.db"), err
}

func isPostgres(location string) bool {
	return strings.HasPrefix(location, "postgres://") || strings.HasPrefix(location, "postgresql://")
}

// ErrUnavailable comes with a Store that is usable all the same, and will keep trying its server.
var ErrUnavailable = errors.New("the store is unavailable")

// Existing is a size with which Open takes only a store that is there, and drops nothing from it.
const Existing = -1

// Open opens or creates the store at a path or Postgres URL. It will keep the
// newest size bytes of records, or all of them if size is 0.
func Open(ctx context.Context, location string, size int64, log *slog.Logger) (*Store, error) {
	s := &Store{size: size, log: log, queue: make(chan write, queueLength), stillThere: func() error { return nil }}
	err := s.connect(location)
	if err != nil {
		return nil, err
	}
	s.db.SetMaxOpenConns(4)
	if err = s.poll(ctx); err != nil && (!isPostgres(location) || size == Existing || errors.Is(err, errNewer)) {
		return nil, errors.Join(err, s.db.Close())
	} else if err != nil {
		err = fmt.Errorf("%w: %w", ErrUnavailable, err)
	}
	ctx, s.stop = context.WithCancel(context.Background())
	s.working.Go(func() { s.writeUntil(ctx) })
	s.working.Go(func() { s.pollUntil(ctx) })
	return s, err
}

func (s *Store) connect(location string) error {
	if isPostgres(location) {
		config, err := pgx.ParseConfig(location)
		if err == nil {
			s.db = stdlib.OpenDB(*config)
		}
		return err
	} else if strings.Contains(location, "://") || strings.Contains(location, "=") {
		return errors.New("it must be a path, or a URL that starts with postgres://")
	}
	path, err := filepath.Abs(location)
	if err != nil {
		return err
	}
	file, err := os.Stat(path)
	if errors.Is(err, os.ErrNotExist) && s.size == Existing {
		return fmt.Errorf("there is no store at %s", path)
	} else if errors.Is(err, os.ErrNotExist) { // SQLite gives its journal the file's permissions
		err = cmp.Or(os.MkdirAll(filepath.Dir(path), 0o700), create(path))
		file, _ = os.Stat(path)
	}
	if err != nil {
		return err
	}
	s.stillThere = func() error {
		if now, _ := os.Stat(path); !os.SameFile(now, file) {
			return errors.New("its file was removed or replaced: restart the proxy")
		}
		return nil
	}
	const options = "_txlock=immediate&_pragma=busy_timeout(5000)&_pragma=journal_mode(wal)&_pragma=synchronous(normal)"
	s.db, err = sql.Open("sqlite", (&url.URL{Scheme: "file", Path: path, RawQuery: options}).String())
	return err
}

func create(path string) error {
	file, err := os.OpenFile(path, os.O_CREATE|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	return file.Close()
}

// Close writes what is queued, if it can.
func (s *Store) Close() error {
	if s == nil {
		return nil
	}
	s.stop()
	s.working.Wait()
	return s.db.Close()
}

// Health reports whether the store can be read, and how many records it has failed to write.
func (s *Store) Health() (readable bool, lost int64) {
	return !s.unreadable.Load(), s.lost.Load()
}

func (s *Store) pollUntil(ctx context.Context) {
	for ticks := time.Tick(pollEvery); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
		}
		wasDown := s.unreadable.Load()
		if err := s.poll(ctx); err != nil && !wasDown && ctx.Err() == nil {
			s.log.Error("the store cannot be read, and traffic goes on without it", "reason", err)
		} else if err == nil && wasDown {
			s.log.Info("the store can be read again")
		}
	}
}

// poll reads the reviews, after making sure of the tables if they are in doubt.
func (s *Store) poll(ctx context.Context) (err error) {
	ctx, cancel := context.WithTimeout(ctx, workTimeout)
	defer cancel()
	if err = s.stillThere(); err == nil && (s.reviews.Load() == nil || s.unreadable.Load()) {
		err = s.migrate(ctx)
	}
	if err == nil {
		err = s.readReviews(ctx)
	}
	s.unreadable.Store(err != nil)
	return err
}

// read scans one row for a waiting client, and reports whether it could.
func (s *Store) read(into any, query string, args ...any) bool {
	if s == nil || s.unreadable.Load() {
		return false
	}
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	return s.db.QueryRowContext(ctx, query, storable(args)...).Scan(into) == nil
}

// readAll scans the fields of each row.
func readAll[T any](ctx context.Context, s *Store, fields func(*T) []any, query string, args ...any) (all []T, err error) {
	rows, err := s.db.QueryContext(ctx, query, args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for rows.Next() {
		var item T
		if err := rows.Scan(fields(&item)...); err != nil {
			return nil, err
		}
		all = append(all, item)
	}
	return all, rows.Err()
}

// storable drops from texts what Postgres would refuse.
func storable(args []any) []any {
	for i, arg := range args {
		if text, ok := arg.(string); ok {
			args[i] = strings.ToValidUTF8(strings.ReplaceAll(text, "\x00", ""), "\ufffd")
		}
	}
	return args
}

// A Moment is a time as the store keeps it: microseconds since 1970.
type Moment int64

func now() int64 { return time.Now().UnixMicro() }

// MarshalText gives the time in UTC.
func (m Moment) MarshalText() ([]byte, error) { return []byte(m.String()), nil }

func (m Moment) String() string { return time.UnixMicro(int64(m)).UTC().Format(time.RFC3339) }
