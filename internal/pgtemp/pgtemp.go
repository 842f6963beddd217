// Package pgtemp runs a throwaway PostgreSQL server for the demo, tests and benchmarks.
package pgtemp

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/url"
	"os"
	"strings"
	"time"
)

// Superuser is the role that a new server has.
const Superuser = "postgres"

// Options configure a server. The zero value trusts every local user and has no TLS.
type Options struct {
	// Password, if set, is the superuser's, and every login then needs SCRAM unless HBA is set.
	Password string
	// HBA, if set, is the whole text of pg_hba.conf.
	HBA string
	// Settings are server parameters. They override this package's defaults.
	Settings map[string]string
	// CertPEM and KeyPEM, if set, turn TLS on.
	CertPEM, KeyPEM []byte
}

// A Server is a running Postgres whose data is lost when it stops.
type Server struct {
	// Addr is its TCP address, 127.0.0.1:Port.
	Addr string
	// Port is the TCP port, which also names the Unix socket.
	Port int
	// SocketDir holds its Unix socket.
	SocketDir string

	password string
	home     *home
	process  *process
}

var errPortTaken = errors.New("another program took the port chosen for postgres")

// Start returns a server that accepts connections. ctx bounds only the start: call Stop to end it.
// Under root, the server runs as the user nobody. On Linux it dies with this process.
func Start(ctx context.Context, opts Options) (*Server, error) {
	if strings.ContainsAny(opts.Password, "\r\n\x00") {
		return nil, errors.New("the superuser's password cannot hold a line break or NUL")
	}
	h, err := newHome()
	if err != nil {
		return nil, err
	}
	s := &Server{SocketDir: h.dir, password: opts.Password, home: h}
	if err := s.start(ctx, opts); err != nil {
		return nil, errors.Join(err, s.Stop())
	}
	return s, nil
}

// Stop ends the server and removes its files. It may be called more than once.
func (s *Server) Stop() error {
	if s.process != nil {
		s.process.stop()
	}
	return os.RemoveAll(s.home.dir)
}

// URL returns the superuser's connection URL for a database, without TLS.
func (s *Server) URL(database string) string {
	u := url.URL{Scheme: "postgres", User: url.User(Superuser), Host: s.Addr, Path: "/" + database, RawQuery: "sslmode=disable"}
	if s.password != "" {
		u.User = url.UserPassword(Superuser, s.password)
	}
	return u.String()
}

// Log returns what the server has logged so far.
func (s *Server) Log() string { return s.home.log() }

func (s *Server) start(ctx context.Context, opts Options) error {
	if err := s.initdb(ctx); err != nil {
		return err
	}
	settings, err := s.configure(opts)
	if err != nil {
		return err
	}
	for range 5 {
		if err = s.launch(ctx, settings); !errors.Is(err, errPortTaken) {
			break
		}
	}
	return err
}

func (s *Server) initdb(ctx context.Context) (err error) {
	args := []string{"--pgdata=data", "--username=" + Superuser, "--encoding=UTF8", "--locale=C", "--no-sync", "--auth=trust"}
	if s.password != "" {
		if err := s.home.write("password", []byte(s.password)); err != nil {
			return err
		}
		defer os.Remove(s.home.path("password"))
		args = append(args, "--auth=scram-sha-256", "--pwfile=password")
	}
	if s.process, err = s.home.run("initdb", args...); err != nil {
		return err
	}
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-s.process.exited:
	}
	if !s.process.cmd.ProcessState.Success() {
		return fmt.Errorf("initdb failed: %s", s.Log())
	}
	return nil
}

// configure writes the files that opts give and returns the server's parameters.
func (s *Server) configure(opts Options) (map[string]string, error) {
	settings := map[string]string{
		"listen_addresses":        "127.0.0.1",
		"unix_socket_directories": s.SocketDir,
		"fsync":                   "off",
		"full_page_writes":        "off",
	}
	if len(opts.CertPEM) > 0 || len(opts.KeyPEM) > 0 {
		settings["ssl"] = "on"
	}
	files := map[string][]byte{"hba_file": []byte(opts.HBA), "ssl_cert_file": opts.CertPEM, "ssl_key_file": opts.KeyPEM}
	for name, content := range files {
		if len(content) == 0 {
			continue
		}
		if err := s.home.write(name, content); err != nil {
			return nil, err
		}
		settings[name] = s.home.path(name)
	}
	maps.Copy(settings, opts.Settings)
	return settings, nil
}

func (s *Server) launch(ctx context.Context, settings map[string]string) error {
	addr, err := freeAddr()
	if err != nil {
		return err
	}
	s.Addr, s.Port = addr.String(), addr.Port
	args := []string{"-D", "data"}
	for name, value := range settings {
		args = append(args, "-c", name+"="+value)
	}
	if s.process, err = s.home.run("postgres", append(args, fmt.Sprint("--port=", s.Port))...); err != nil {
		return err
	}
	return s.awaitReady(ctx)
}

func freeAddr() (*net.TCPAddr, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	return listener.Addr().(*net.TCPAddr), listener.Close()
}

func (s *Server) awaitReady(ctx context.Context) error {
	for !s.ready() {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-s.process.exited:
			if strings.Contains(s.Log(), "could not bind IPv4") {
				return errPortTaken
			}
			return fmt.Errorf("postgres did not start: %s", s.Log())
		case <-time.After(5 * time.Millisecond):
		}
	}
	return nil
}

// ready reads the status line of postmaster.pid, as pg_ctl does; that needs no login.
func (s *Server) ready() bool {
	const statusLine = 7
	text, _ := os.ReadFile(s.home.path("data/postmaster.pid"))
	lines := strings.Split(string(text), "\n")
	return len(lines) > statusLine && strings.TrimSpace(lines[statusLine]) == "ready"
}
