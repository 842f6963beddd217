package bench

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"pgjury/internal/pgtemp"
	"pgjury/internal/pgtest"
	"pgjury/internal/proxytest"
)

var check = proxytest.Check

// target is a way to reach the server.
type target struct {
	port    int
	sslmode string // on both legs
	pid     int    // of the proxy; 0 for none
}

func (t target) url() string {
	return fmt.Sprintf("postgres://postgres@127.0.0.1:%d/postgres?sslmode=%s", t.port, t.sslmode)
}

// cpu returns the proxy's user and system time so far.
func (t target) cpu(b *testing.B) time.Duration {
	if t.pid == 0 {
		return 0
	}
	var used unix.Timespec
	check(b, unix.ClockGettime(int32(^t.pid<<3|2), &used)) // as clock_getcpuclockid(3) does
	return time.Duration(used.Nano())
}

// memory returns the proxy's resident bytes, other than its code.
func (t target) memory(b *testing.B) float64 {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", t.pid))
	check(b, err)
	return number(b, string(status), "RssAnon:") * 1024
}

// number returns the one that follows label in text.
func number(b *testing.B, text, label string) float64 {
	_, rest, _ := strings.Cut(text, label)
	var n float64
	if _, err := fmt.Sscan(rest, &n); err != nil {
		b.Fatalf("no %q in:\n%s", label, text)
	}
	return n
}

// rig is a server with the benchmark's tables.
type rig struct {
	postgres *pgtemp.Server
	dir      string // readable by the user that PgBouncer runs as
}

func newRig(b *testing.B) *rig {
	dir, err := os.MkdirTemp("/tmp", "pgjury-bench-")
	check(b, err)
	b.Cleanup(func() { os.RemoveAll(dir) })
	check(b, os.Chmod(dir, 0o755))
	r := &rig{dir: dir}
	options := pgtemp.Options{Settings: map[string]string{"max_connections": "1300", "shared_buffers": "1GB", "autovacuum": "off"}}
	options.CertPEM, options.KeyPEM = readCert(b)
	r.postgres, err = pgtemp.Start(b.Context(), options)
	check(b, err)
	b.Cleanup(func() { check(b, r.postgres.Stop()) })

	cert, key := readCert(b)
	r.write(b, "cert.pem", string(cert))
	r.write(b, "key.pem", string(key))
	r.write(b, "one.sql", "SELECT 1")
	r.write(b, "users", `"postgres" ""`+"\n")
	r.write(b, "pipeline.sql", "\\set aid random(1, 100000 * :scale)\n\\startpipeline\n"+
		strings.Repeat("SELECT abalance FROM pgbench_accounts WHERE aid = :aid;\n", pipelineLength)+"\\endpipeline\n")
	direct := r.direct(b, "disable").url()
	run(b, "pgbench", "-i", "-q", "-s", "10", direct)
	run(b, "psql", "-X", direct, "-c", `
		create table narrow as select n, n % 100 as m from generate_series(1, 5000000) n;
		create table wide(n int, body text); alter table wide alter body set storage plain;
		insert into wide select n, repeat(md5(n::text), 125) from generate_series(1, 100000) n`,
		"-c", "vacuum freeze analyze", "-c", "checkpoint")
	return r
}

func readCert(b *testing.B) (cert, key []byte) {
	certFile, keyFile := pgtest.NewCert(b)
	cert, err := os.ReadFile(certFile)
	check(b, err)
	key, err = os.ReadFile(keyFile)
	check(b, err)
	return cert, key
}

func (r *rig) path(name string) string { return filepath.Join(r.dir, name) }

func (r *rig) write(b *testing.B, name, text string) {
	check(b, os.WriteFile(r.path(name), []byte(text), 0o644))
}

func run(b *testing.B, program string, args ...string) string {
	path, err := pgtemp.Bin(program)
	check(b, err)
	output, err := exec.Command(path, args...).CombinedOutput()
	if err != nil {
		b.Fatalf("%s: %v\n%s", program, err, output)
	}
	return string(output)
}

func (r *rig) direct(_ *testing.B, sslmode string) target {
	return target{port: r.postgres.Port, sslmode: sslmode}
}

// pgbouncer would reuse backends, whose caches are warm, where the others get new
// ones for each run. Unless reuse is what is measured, server_lifetime stops that.
func (r *rig) pgbouncer(b *testing.B, sslmode string, serverLifetime int) target {
	t := target{port: freePort(b), sslmode: sslmode}
	r.write(b, "pgbouncer.ini", fmt.Sprintf(`[databases]
postgres = host=127.0.0.1 port=%d
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = %d
unix_socket_dir =
pool_mode = session
max_client_conn = 1200
default_pool_size = 1200
auth_type = trust
auth_file = %s
log_connections = 0
log_disconnections = 0
server_tls_sslmode = %[4]s
client_tls_sslmode = %[4]s
client_tls_cert_file = %s
client_tls_key_file = %s
server_lifetime = %d
`, r.postgres.Port, t.port, r.path("users"), sslmode, r.path("cert.pem"), r.path("key.pem"), serverLifetime))
	args := []string{r.path("pgbouncer.ini")}
	if os.Geteuid() == 0 {
		args = append(args, "-u", "nobody")
	}
	return launch(b, t, exec.Command("pgbouncer", args...))
}

// pgjury has a model configured, so that it watches every statement as it does in use. None calls it.
func (r *rig) pgjury(b *testing.B, sslmode string, flags ...string) target {
	t := target{port: freePort(b), sslmode: sslmode}
	return launch(b, t, exec.Command("pgjury", append([]string{"serve", "--store", b.TempDir() + "/store.db", "--backend", "postgres://" + r.postgres.Addr + "?sslmode=" + sslmode,
		"--listen", "127.0.0.1:" + strconv.Itoa(t.port), "--tls-cert", r.path("cert.pem"), "--tls-key", r.path("key.pem"),
		"--model-url", "http://127.0.0.1:" + strconv.Itoa(freePort(b))}, flags...)...))
}

func freePort(b *testing.B) int {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(b, err)
	defer listener.Close()
	return listener.Addr().(*net.TCPAddr).Port
}

func launch(b *testing.B, t target, cmd *exec.Cmd) target {
	check(b, cmd.Start())
	b.Cleanup(func() {
		_ = cmd.Process.Signal(syscall.SIGTERM)
		_ = cmd.Wait()
	})
	t.pid = cmd.Process.Pid
	proxytest.Eventually(b, cmd.Path+" listens", func() bool {
		conn, err := net.Dial("tcp", "127.0.0.1:"+strconv.Itoa(t.port))
		return err == nil && conn.Close() == nil
	})
	return t
}
