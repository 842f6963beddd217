//go:build compat

package compat

import (
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"

	"pgjury/internal/llm/llmtest"
	"pgjury/internal/pgtemp"
	"pgjury/internal/pgtest"
	"pgjury/internal/proxytest"
)

const password = "secret"

type certificate struct{ file, keyFile string }

func newCertificate(t *testing.T) certificate {
	file, keyFile := pgtest.NewCert(t)
	return certificate{file, keyFile}
}

func (c certificate) flags() []string { return []string{"--tls-cert", c.file, "--tls-key", c.keyFile} }

// postgres is a server that offers TLS and, unless given other rules, asks everyone for SCRAM.
type postgres struct {
	*pgtemp.Server
	major string
	cert  certificate
}

var choosingVersion sync.Mutex // pgtemp takes it from the environment

func startPostgres(t *testing.T, major, hba string) *postgres {
	t.Helper()
	pg := &postgres{major: major, cert: newCertificate(t)}
	options := pgtemp.Options{Password: password, HBA: hba, Settings: map[string]string{"wal_level": "logical", "max_connections": "300"}}
	var err error
	options.CertPEM, err = os.ReadFile(pg.cert.file)
	proxytest.Check(t, err)
	options.KeyPEM, err = os.ReadFile(pg.cert.keyFile)
	proxytest.Check(t, err)

	choosingVersion.Lock()
	defer choosingVersion.Unlock()
	os.Setenv("PGJURY_PG_BIN", installed("POSTGRES_"+major))
	pg.Server, err = pgtemp.Start(t.Context(), options)
	proxytest.Check(t, err)
	t.Cleanup(func() { proxytest.Check(t, pg.Stop()) })
	return pg
}

// program returns a command for a client program of the server's own version.
func (pg *postgres) program(t *testing.T, name string, args ...string) *exec.Cmd {
	return command(t, installed("POSTGRES_"+pg.major, name), args...)
}

// psql runs a script, and returns its rows.
func (pg *postgres) psql(t *testing.T, url, script string) (string, error) {
	cmd := pg.program(t, "psql", "-XAtq", "-v", "ON_ERROR_STOP=1", url)
	cmd.Stdin = strings.NewReader(script)
	rows, err := output(cmd)
	return strings.TrimSpace(rows), err
}

// direct is psql as the superuser, with nothing in between.
func (pg *postgres) direct(t *testing.T, database, script string) string {
	t.Helper()
	rows, err := pg.psql(t, pg.URL(database), script)
	proxytest.Check(t, err)
	return rows
}

func (pg *postgres) newDatabase(t *testing.T, script string) string {
	t.Helper()
	name := "db_" + strings.ToLower(rand.Text())
	pg.direct(t, "postgres", "create database "+name)
	pg.direct(t, name, script)
	return name
}

// startProxy runs the binary with the scripted model, and returns its TCP address.
func startProxy(t *testing.T, backend string, flags ...string) string {
	t.Helper()
	args := []string{"serve", "--backend", "postgres://" + backend, "--listen", "127.0.0.1:0", "--store", t.TempDir() + "/store.db", "--rate", "0",
		"--model", llmtest.Model, "--model-url", llmtest.New(t, scriptedModel).URL}
	return daemon(t, proxyListens, installed("PGJURY"), append(args, flags...)...).address
}

const proxyListens = `listening address=(127\S+) `

// In transaction mode a client may get another server connection after each transaction.
// Resetting the connection every time makes that certain, so nothing passes by luck.
const pgBouncerConfig = `[databases]
* = host=127.0.0.1 port=%d
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = %s
unix_socket_dir =
auth_type = scram-sha-256
auth_file = %s
pool_mode = transaction
server_reset_query_always = 1
server_idle_timeout = 5
ignore_startup_parameters = extra_float_digits
`

func startPgBouncer(t *testing.T, pg *postgres) string {
	t.Helper()
	dir, err := os.MkdirTemp("/tmp", "pgjury-pgbouncer-") // t.TempDir is closed to nobody
	proxytest.Check(t, err)
	t.Cleanup(func() { os.RemoveAll(dir) })
	proxytest.Check(t, os.Chmod(dir, 0o755))
	_, port, _ := net.SplitHostPort(freeAddress(t))
	users := writeFile(t, dir, "users", fmt.Sprintf("%q %q\n", pgtemp.Superuser, password))
	args := []string{writeFile(t, dir, "pgbouncer.ini", fmt.Sprintf(pgBouncerConfig, pg.Port, port, users))}
	if os.Geteuid() == 0 {
		args = append([]string{"--user=nobody"}, args...)
	}
	return daemon(t, `listening on (\S+)\n`, installed("PGBOUNCER", "pgbouncer"), args...).address
}

func freeAddress(t *testing.T) string {
	listener := listen(t)
	defer listener.Close()
	return listener.Addr().String()
}

func listen(t *testing.T) net.Listener {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	proxytest.Check(t, err)
	t.Cleanup(func() { listener.Close() })
	return listener
}

// refusePlainLogins returns an address that leads to address, and fails the test if a client logs
// in there without TLS. The proxy itself would let it, as it comes from loopback.
func refusePlainLogins(t *testing.T, address string) string {
	listener := listen(t)
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go func() {
				defer client.Close()
				var head [6]byte // a length, and the major version or the start of a request's code
				if _, err := io.ReadFull(client, head[:]); err != nil {
					return
				}
				if string(head[4:]) == "\x00\x03" {
					t.Error("a client logged in without TLS")
					return
				}
				forward(t.Context(), client, head[:], address)
			}()
		}
	}()
	return listener.Addr().String()
}

func forward(ctx context.Context, client net.Conn, head []byte, address string) {
	server, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return // the client reports it
	}
	defer server.Close()
	go func() {
		_, _ = server.Write(head)
		_, _ = io.Copy(server, client)
		_ = server.(*net.TCPConn).CloseWrite()
	}()
	_, _ = io.Copy(client, server)
}

func loginURL(address, database string, params ...string) string {
	url := fmt.Sprintf("postgres://%s:%s@%s/%s?%s", pgtemp.Superuser, password, address, database, strings.Join(params, "&"))
	return strings.TrimSuffix(url, "?")
}
