package nl

import (
	"cmp"
	"context"
	"strings"
	"sync"
	"time"

	"pgjury/internal/catalog"
	"pgjury/internal/guard"
	"pgjury/internal/sandbox"
	"pgjury/wire"
)

// view is all that decides which objects a connection sees, and may use.
type view struct {
	server, database, role, searchPath string
	version                            string // of the schema
}

// scope is a connection's situation at the time of a question.
type scope struct {
	view
	Settings
	snapshot string        // equal snapshots mean that nothing was committed between them; "" if unknown
	writing  bool          // the transaction has changes that others cannot see
	frozen   bool          // the transaction keeps one snapshot, of the catalog too
	quiet    bool          // the client wants no notices
	patience time.Duration // how long the server lets the connection idle; 0 is for ever

	statementTimeout time.Duration
}

var scopeSQL = strings.ReplaceAll(`SELECT @pg_postmaster_start_time(), @current_database(), current_user, @current_schemas(true),
	@pg_current_snapshot(), @pg_is_in_recovery(), @pg_current_xact_id_if_assigned(),
	@current_setting('client_min_messages'), @current_setting('transaction_isolation'),
	@current_setting('idle_session_timeout'), @current_setting('idle_in_transaction_session_timeout'),
	@current_setting('statement_timeout'),
	@current_setting('nl.`+strings.Join(settingNames, `', true), @current_setting('nl.`)+`', true)`, "@", "pg_catalog.")

func (c *client) bare() sandbox.Bare { return sandbox.Bare{Conn: &c.db} }

// readSettings returns a scope without its schema version, and limits statements to its timeout.
func (c *client) readSettings() (*scope, error) {
	rows, err := c.bare().Query(context.Background(), scopeSQL)
	if err != nil {
		return nil, err
	}
	row := rows[0]
	s := &scope{
		server: row[0], database: row[1], role: row[2], searchPath: row[3],
		writing: row[6] != "",
		frozen:  (row[8] == "repeatable read" || row[8] == "serializable") && c.loan.State().Status != wire.Idle,
		quiet:   row[7] == "warning" || row[7] == "error",
	}
	if !s.writing && row[5] == "f" { // a standby's snapshot does not list its running transactions
		s.snapshot = row[4]
	}
	for _, timeout := range row[9:11] {
		if d, _ := parseDuration(timeout); d > 0 && (s.patience == 0 || d < s.patience) {
			s.patience = d
		}
	}
	s.statementTimeout, _ = parseDuration(row[11])
	s.Settings, err = c.effective(row[12:])
	c.db.Limit(s.Timeout)
	return s, err
}

func (c *client) readScope(ctx context.Context) (*scope, error) {
	s, err := c.readSettings()
	if err != nil {
		return nil, err
	}
	return s, c.readVersion(ctx, s)
}

// readVersion asks the catalog only if something was committed since the last time.
func (c *client) readVersion(ctx context.Context, s *scope) (err error) {
	if s.frozen {
		if stale, err := catalog.Stale(ctx, c.bare()); err != nil || stale {
			return cmp.Or(err, errStale)
		}
	}
	if seen := c.seen; seen != nil && s.snapshot != "" && s.snapshot == seen.snapshot {
		if s.version = seen.version; s.view == seen.view {
			return nil
		}
	}
	if s.version, err = catalog.Version(ctx, c.bare()); err == nil {
		c.seen = s
	}
	return err
}

var errStale error = wire.Errorf("40001", "could not check pgjury's SQL: a view or function has changed since this transaction began").
	WithHint("Try again in a new transaction.")

// examplesLast is how long the example values in a schema are used.
const examplesLast = 10 * time.Minute

// facts are what has been read from the catalog for one view.
type facts struct {
	guard *guard.Guard

	mu     sync.Mutex
	schema *catalog.Schema
	loaded time.Time
}

func (s *Service) factsOf(v view) *facts {
	k, ok := s.facts.Get(v)
	if !ok {
		k = &facts{guard: guard.New()}
		s.facts.Add(v, k)
	}
	return k
}

// schemaOf loads outside the lock, so that no client waits on another's connection.
func (c *client) schemaOf(ctx context.Context, s *scope) (*catalog.Schema, error) {
	k := c.service.factsOf(s.view)
	k.mu.Lock()
	schema, loaded := k.schema, k.loaded
	k.mu.Unlock()
	if time.Since(loaded) < examplesLast {
		return schema, nil
	}
	schema, err := catalog.Load(ctx, &c.db, c.service.config.Catalog)
	if err == nil {
		k.mu.Lock()
		defer k.mu.Unlock()
		k.schema, k.loaded = schema, time.Now()
	}
	return schema, err
}
