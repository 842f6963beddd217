package nl_test

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"pgjury/ensemble"
	"pgjury/internal/nl"
	"pgjury/internal/pgtest"
	"pgjury/internal/proxytest"
	"pgjury/wire"
)

func TestMain(m *testing.M) { pgtest.MainNoLeaks(m) }

// fixture is a proxy with a scripted model, in front of a fresh database.
type fixture struct {
	t       testing.TB
	db      *pgtest.DB
	address string

	mu      sync.Mutex
	script  func(ctx context.Context, chat []ensemble.Message) (string, error)
	prompts []string
}

func start(t testing.TB, setupSQL string, options ...func(*nl.Config)) *fixture {
	f := &fixture{t: t, db: pgtest.NewDB(t, pgtest.Cases+setupSQL)}
	f.restart(options...)
	return f
}

// restart gives new connections a new proxy.
func (f *fixture) restart(options ...func(*nl.Config)) {
	config := nl.Config{
		Model:    f,
		Defaults: nl.Settings{K: 8, Timeout: time.Minute, Cache: true, Repair: "safe", RepairTimeout: time.Minute},
		MaxK:     16, MaxTimeout: time.Hour, Log: slog.New(slog.DiscardHandler),
	}
	for _, option := range options {
		option(&config)
	}
	f.address = proxytest.Start(f.t, &wire.Server{NewHandler: nl.New(config).NewHandler}, f.db.URL())
}

func shareValues(config *nl.Config) { config.ShareValues = true }

func (f *fixture) Complete(ctx context.Context, req ensemble.Request) (ensemble.Reply, error) {
	var prompt strings.Builder
	for _, msg := range req.Messages {
		prompt.WriteString(msg.Content + "\n")
	}
	f.mu.Lock()
	f.prompts = append(f.prompts, prompt.String())
	script := f.script
	f.mu.Unlock()
	text, err := script(ctx, req.Messages)
	return ensemble.Reply{Text: text}, err
}

func (f *fixture) play(script func(context.Context, []ensemble.Message) (string, error)) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.script, f.prompts = script, nil
}

func fenced(sql string) string { return "```sql\n" + sql + "\n```" }

// submit has every agent reply with these in turn, and then repeat the last.
func (f *fixture) submit(sql ...string) {
	f.play(func(_ context.Context, chat []ensemble.Message) (string, error) {
		turn := 0
		for _, msg := range chat {
			if turn < len(sql)-1 && msg.Role == ensemble.Assistant && strings.Contains(msg.Content, sql[turn]) {
				turn++
			}
		}
		return fenced(sql[turn]), nil
	})
}

// each has the agents submit these in the order in which they are called, and then repeat the last.
func (f *fixture) each(sql ...string) {
	var calls atomic.Int64
	f.play(func(context.Context, []ensemble.Message) (string, error) {
		return fenced(sql[min(int(calls.Add(1)), len(sql))-1]), nil
	})
}

// hold has the agents think until release is called, and then submit sql.
func (f *fixture) hold(sql string) (release func()) {
	released := make(chan struct{})
	f.play(func(ctx context.Context, _ []ensemble.Message) (string, error) {
		select {
		case <-released:
			return fenced(sql), nil
		case <-ctx.Done():
			return "", ctx.Err()
		}
	})
	return func() { close(released) }
}

// shown returns all that the model was sent since its script was set.
func (f *fixture) shown() string {
	f.mu.Lock()
	defer f.mu.Unlock()
	return strings.Join(f.prompts, "\n")
}

func (f *fixture) calls() int {
	f.mu.Lock()
	defer f.mu.Unlock()
	return len(f.prompts)
}

func (f *fixture) awaitModel() {
	proxytest.Eventually(f.t, "the model is called", func() bool { return f.calls() > 0 })
}

func (f *fixture) url(params ...string) string {
	return "postgres://postgres@" + f.address + "/" + f.db.Name + "?" + strings.Join(append(params, "sslmode=disable"), "&")
}

func (f *fixture) raw(params ...string) *proxytest.Raw {
	raw := proxytest.Dial(f.t, f.url(params...))
	f.t.Cleanup(func() { raw.Conn.Close() })
	return raw
}

// session is a client that uses the simple protocol, as psql does.
type session struct {
	*pgconn.PgConn
	t       testing.TB
	notices []string
}

func (f *fixture) connect(params ...string) *session {
	config, err := pgconn.ParseConfig(f.url(params...))
	proxytest.Check(f.t, err)
	s := &session{t: f.t}
	config.OnNotice = func(_ *pgconn.PgConn, n *pgconn.Notice) { s.notices = append(s.notices, n.Message) }
	s.PgConn, err = pgconn.ConnectConfig(f.t.Context(), config)
	proxytest.Check(f.t, err)
	f.t.Cleanup(func() { s.Close(context.Background()) })
	return s
}

// try returns the last result of sql, as "a,b c,d".
func (s *session) try(sql string) (string, error) {
	results, err := s.Exec(context.Background(), sql).ReadAll()
	if err != nil || len(results) == 0 {
		return "", err
	}
	var rows []string
	for _, row := range results[len(results)-1].Rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = string(cell)
		}
		rows = append(rows, strings.Join(cells, ","))
	}
	return strings.Join(rows, " "), nil
}

func (s *session) run(sql string) string {
	s.t.Helper()
	got, err := s.try(sql)
	if err != nil {
		s.t.Fatalf("%s: %v", sql, err)
	}
	return got
}

func (s *session) expect(sql, want string) {
	s.t.Helper()
	if got := s.run(sql); got != want {
		s.t.Fatalf("%s: got %q, want %q", sql, got, want)
	}
}

// fails checks the SQLSTATE, unless code is empty.
func (s *session) fails(sql, code string) pgconn.PgError {
	s.t.Helper()
	got, err := s.try(sql)
	failure, ok := errors.AsType[*pgconn.PgError](err)
	if !ok || code != "" && failure.Code != code {
		s.t.Fatalf("%s: got %q, %v; want error %s", sql, got, err, code)
	}
	return *failure
}

// background runs sql, and returns a function that waits for the outcome.
func (s *session) background(sql string) func() (string, error) {
	var got string
	var err error
	var running sync.WaitGroup
	running.Go(func() { got, err = s.try(sql) })
	return func() (string, error) {
		running.Wait()
		return got, err
	}
}

func contains(t testing.TB, text string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(text, want) {
			t.Errorf("%q is missing from:\n%s", want, text)
		}
	}
}

func lacks(t testing.TB, text string, secrets ...string) {
	t.Helper()
	for _, secret := range secrets {
		if at := strings.Index(text, secret); at >= 0 {
			t.Errorf("%q appears in: …%s", secret, text[max(0, at-200):at+len(secret)])
		}
	}
}
