//go:build compat

package compat

import (
	"encoding/json"
	"fmt"
	"maps"
	"net"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"pgjury/internal/proxytest"
)

const pgxModule = "github.com/jackc/pgx/v5"

// pgxPackages are those whose tests use a server.
var pgxPackages = []string{".", "./pgconn", "./pgxpool", "./stdlib", "./pgtype/...", "./tracelog"}

// pgxExceptions are the tests that are not run, each because it would reach for something other
// than this test's servers. Check a new version of pgx for more. docs/clients.md has the same table.
var pgxExceptions = map[string]string{
	"TestConnectFailsWithResolveFailureAndFailedConnectionAttempts": "resolves foo.invalid and dials ports 1 and 2",

	"TestConnectWithConnectionRefused": "dials port 1",
	"TestConnectWithFallback":          "dials port 1",
	"TestConnectOAuth":                 "dials port 5432",
	"TestConnectOAuthError":            "dials port 5432",
	"TestTraceConnect":                 "dials a socket in /invalid",
	"TestLogConnect":                   "dials a socket in /invalid",
	"TestLogAcquire":                   "dials a socket in /invalid",
}

const pgxRules = `local all all md5
host all pgx_md5 127.0.0.1/32 md5
host all pgx_pw 127.0.0.1/32 password
host all all 127.0.0.1/32 scram-sha-256
`

// An outcome is a test's last action (pass, fail or skip) and what it printed.
type outcome struct{ action, output string }

// outcomes are keyed by package and test, as in "pgx/pgconn TestConnect/TCP".
type outcomes map[string]outcome

// tempDirNumber matches the random part of t.TempDir, which some tests have in their names.
var tempDirNumber = regexp.MustCompile(`\d+/001/`)

func TestPgxOwnSuite(t *testing.T) {
	t.Parallel()
	listed, err := output(command(t, "go", "list", "-m", "-f", "{{.Dir}}", pgxModule))
	proxytest.Check(t, err)
	dir := strings.TrimSpace(listed)

	// Each run has a server to itself, as the tests make tables and take locks.
	first, second := pgxServer(t, dir), pgxServer(t, dir)
	sockets, err := os.MkdirTemp("/tmp", "pgjury-socket-") // t.TempDir may be too long for a socket
	proxytest.Check(t, err)
	t.Cleanup(func() { os.RemoveAll(sockets) })
	directEnv := pgxEnv(first.Addr, first.Addr, fmt.Sprintf("host=%s port=%d", first.SocketDir, first.Port))
	proxiedEnv := pgxEnv(startProxy(t, second.Addr+"?sslmode=disable", "--listen", sockets),
		startProxy(t, second.Addr+"?sslmode=require", second.cert.flags()...), "host="+sockets+" port=6543")

	var direct, proxied outcomes
	var running sync.WaitGroup
	running.Go(func() { direct = pgxTests(t, dir, directEnv) })
	running.Go(func() { proxied = pgxTests(t, dir, proxiedEnv) })
	running.Wait()

	tally := map[string]int{}
	every := maps.Clone(direct)
	maps.Copy(every, proxied)
	for _, name := range slices.Sorted(maps.Keys(every)) {
		switch want, got := direct[name], proxied[name]; {
		case got.action != want.action:
			t.Errorf("%s: %q directly, %q through the proxy\n%s%s", name, want.action, got.action, want.output, got.output)
		case got.action == "skip":
			t.Logf("%s skips itself both ways", name)
		case got.action != "pass": // equal, but it says nothing of the proxy
			t.Errorf("%s does not pass directly either\n%s", name, want.output)
		}
		tally[proxied[name].action]++
	}
	t.Logf("through the proxy: %d pass, %d skip, %d fail", tally["pass"], tally["skip"], tally["fail"])
}

func pgxServer(t *testing.T, dir string) *postgres {
	pg := startPostgres(t, "18", pgxRules)
	setup, err := os.ReadFile(dir + "/testsetup/postgresql_setup.sql")
	proxytest.Check(t, err)
	pg.direct(t, "postgres", "create database pgx_test;\n\\connect pgx_test\n"+string(setup))
	return pg
}

// pgxEnv returns the variables by which pgx's tests find a server.
func pgxEnv(address, tlsAddress, socket string) []string {
	tcp := func(address, user, options string) string {
		host, port, _ := net.SplitHostPort(address)
		return fmt.Sprintf("host=%s port=%s user=%s password=secret dbname=pgx_test %s", host, port, user, options)
	}
	return []string{
		"PGX_TEST_DATABASE=" + tcp(address, "pgx_md5", "sslmode=disable"),
		"PGX_TEST_TCP_CONN_STRING=" + tcp(address, "pgx_md5", ""),
		"PGX_TEST_MD5_PASSWORD_CONN_STRING=" + tcp(address, "pgx_md5", ""),
		"PGX_TEST_PLAIN_PASSWORD_CONN_STRING=" + tcp(address, "pgx_pw", ""),
		"PGX_TEST_SCRAM_PASSWORD_CONN_STRING=" + tcp(address, "pgx_scram", "channel_binding=disable"),
		"PGX_TEST_SCRAM_PLUS_CONN_STRING=" + tcp(tlsAddress, "pgx_ssl", "sslmode=require channel_binding=require"),
		"PGX_TEST_TLS_CONN_STRING=" + tcp(tlsAddress, "pgx_ssl", "sslmode=require"),
		"PGX_TEST_UNIX_SOCKET_CONN_STRING=" + socket + " user=pgx_md5 password=secret dbname=pgx_test",
	}
}

func pgxTests(t *testing.T, dir string, env []string) outcomes {
	skip := "^(" + strings.Join(slices.Collect(maps.Keys(pgxExceptions)), "|") + ")$"
	args := []string{"test", "-json", "-count=1", "-vet=off", "-p=2", "-parallel=4", "-skip", skip}
	cmd := exec.CommandContext(t.Context(), "go", append(args, pgxPackages...)...)
	cmd.Dir = dir
	cmd.Env = append(cmd.Environ(), env...)
	events, runErr := output(cmd) // an error if any test fails, which the outcomes tell better
	results := outcomes{}
	for line := range strings.Lines(events) {
		var event struct{ Action, Package, Test, Output, FailedBuild string }
		if err := json.Unmarshal([]byte(line), &event); err != nil || event.FailedBuild != "" {
			t.Errorf("go test printed %q: %v", line, runErr)
		}
		if event.Test == "" {
			continue
		}
		name := "pgx" + strings.TrimPrefix(event.Package, pgxModule) + " " + tempDirNumber.ReplaceAllString(event.Test, "/")
		result := results[name]
		if event.Action == "output" {
			result.output += event.Output
		} else {
			result.action = event.Action
		}
		results[name] = result
	}
	if len(results) == 0 {
		t.Errorf("pgx's tests did not run: %v", runErr)
	}
	return results
}
