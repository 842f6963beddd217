package pgtemp_test

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"go.uber.org/goleak"

	"pgjury/internal/pgtemp"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func start(t *testing.T, opts pgtemp.Options) *pgtemp.Server {
	t.Helper()
	server, err := pgtemp.Start(t.Context(), opts)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := server.Stop(); err != nil {
			t.Error(err)
		}
	})
	return server
}

func query[T any](t *testing.T, server *pgtemp.Server, sql string) (value T) {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), server.URL("postgres"))
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close(t.Context())
	if err := conn.QueryRow(t.Context(), sql).Scan(&value); err != nil {
		t.Fatal(err)
	}
	return value
}

func TestSettingsApplyAndTheEnvironmentDoesNot(t *testing.T) {
	t.Setenv("PGDATESTYLE", "German")
	t.Setenv("LC_ALL", "no_SUCH.locale")
	server := start(t, pgtemp.Options{Settings: map[string]string{"cluster_name": "it's -c x"}})
	for setting, want := range map[string]string{
		"cluster_name": "it's -c x", "datestyle": "ISO, MDY", "server_encoding": "UTF8", "fsync": "off",
	} {
		if got := query[string](t, server, "show "+setting); got != want {
			t.Errorf("%s is %q, want %q", setting, got, want)
		}
	}
}

func TestPasswordIsNeededOnEveryPath(t *testing.T) {
	server := start(t, pgtemp.Options{Password: "p@ss/'word é"})
	if !query[bool](t, server, "select bool_and(auth_method = 'scram-sha-256') from pg_hba_file_rules") {
		t.Error("a rule does not ask for SCRAM")
	}
	for _, host := range []string{"127.0.0.1", server.SocketDir} {
		_, err := pgx.Connect(t.Context(), server.URL("postgres")+"&password=wrong&host="+host)
		if pgErr, ok := errors.AsType[*pgconn.PgError](err); !ok || pgErr.Code != "28P01" {
			t.Errorf("wrong password at %s: got %v", host, err)
		}
	}
}

func TestServerHasItsOwnProcessGroupAndLeavesNothing(t *testing.T) {
	server := start(t, pgtemp.Options{})
	pid := query[int](t, server, `select split_part(pg_read_file('postmaster.pid'), E'\n', 1)::int`)
	if group, err := syscall.Getpgid(pid); err != nil || group != pid {
		t.Errorf("process %d is in group %d; error %v", pid, group, err)
	}
	if err := server.Stop(); err != nil {
		t.Fatal(err)
	}
	if err := syscall.Kill(pid, 0); !errors.Is(err, syscall.ESRCH) {
		t.Errorf("the process is still there: %v", err)
	}
	if _, err := os.Stat(server.SocketDir); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the directory is still there: %v", err)
	}
}

func TestFailedStartNamesTheCause(t *testing.T) {
	for cause, opts := range map[string]pgtemp.Options{
		"no_such_setting": {Settings: map[string]string{"no_such_setting": "1"}},
		"nonsense":        {HBA: "nonsense"},
		"line break":      {Password: "a\nb"},
	} {
		if _, err := pgtemp.Start(t.Context(), opts); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("got %v, want an error about %s", err, cause)
		}
	}
}

func TestStartCanBeCancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := pgtemp.Start(ctx, pgtemp.Options{}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestBinLooksOnlyInTheChosenDirectory(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("PGJURY_PG_BIN", dir)
	if _, err := pgtemp.Bin("psql"); err == nil || !strings.Contains(err.Error(), "PGJURY_PG_BIN") {
		t.Errorf("got %v, want an error that names the variable", err)
	}
	want := filepath.Join(dir, "psql")
	if err := os.WriteFile(want, nil, 0o755); err != nil {
		t.Fatal(err)
	}
	if got, err := pgtemp.Bin("psql"); got != want {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}
