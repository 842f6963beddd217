package main

import (
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"syscall"

	"pgjury/internal/nl"
	"pgjury/internal/textfile"
	"pgjury/wire"
)

type serveCommand struct {
	Backend           string   `required:"" placeholder:"URL" help:"The server, as postgres://HOST:PORT?sslmode=MODE. User and database come from each client."`
	Listen            []string `default:"127.0.0.1:6543" placeholder:"ADDRESS" help:"HOST:PORT, or the absolute path of a Unix socket or of its directory. May be repeated (default ${default})."`
	TLSCert           string   `and:"tls" placeholder:"FILE" help:"A PEM certificate to offer clients. Remote clients must then use TLS."`
	TLSKey            string   `and:"tls" placeholder:"FILE" help:"Its PEM key."`
	AllowPasswordless bool     `help:"Admit logins that needed no password even if listener or backend is not on TCP loopback."`

	Repair string    `enum:"off,suggest,safe,eager" default:"safe" help:"Default of nl.repair. For a read that fails, suggest hints at a repair, safe applies a sure one, and eager any. Clients cannot lift off."`
	Jury   juryFlags `embed:""`

	LogLevel slog.Level `default:"info" help:"debug, info, warn or error."`
}

func (c *serveCommand) Run() error {
	ctx, stop := interruptible()
	defer stop()
	log := newLog(c.LogLevel)
	server := &wire.Server{AllowPasswordless: c.AllowPasswordless, Log: log}
	var err error
	if server.Backend, err = wire.ParseBackend(c.Backend); err != nil {
		return fmt.Errorf("--backend: %w", err)
	}
	if server.Certificate, err = c.certificate(); err != nil {
		return fmt.Errorf("--tls-cert and --tls-key: %w", err)
	}
	var listeners []net.Listener
	for _, address := range c.Listen {
		listener, err := listen(address)
		if err != nil {
			return fmt.Errorf("--listen: %w", err)
		}
		defer listener.Close()
		listeners = append(listeners, listener)
	}
	config, local, err := c.Jury.config(c.Repair, log)
	if err != nil {
		return err
	}
	if local != nil {
		defer local.Close()
	}
	server.NewHandler = nl.New(config).NewHandler
	for _, listener := range listeners {
		log.Info("listening", "address", listener.Addr(), "backend", server.Backend, "model_sees_values", config.ShareValues)
	}
	return server.Serve(ctx, listeners...)
}

func newLog(level slog.Level) *slog.Logger {
	return slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: level}))
}

func (c *serveCommand) certificate() (*tls.Certificate, error) {
	if c.TLSCert == "" && c.TLSKey == "" {
		return nil, nil
	}
	certPEM, certErr := textfile.Read(c.TLSCert, maxKeyFile)
	keyPEM, keyErr := textfile.Read(c.TLSKey, maxKeyFile)
	if err := errors.Join(certErr, keyErr); err != nil {
		return nil, err
	}
	cert, err := tls.X509KeyPair([]byte(certPEM), []byte(keyPEM))
	return &cert, err
}

// maxKeyFile is far more than any key or chain of certificates needs.
const maxKeyFile = 1 << 20

const defaultPort = "6543"

func listen(address string) (net.Listener, error) {
	if !filepath.IsAbs(address) {
		return net.Listen("tcp", address)
	}
	if info, err := os.Stat(address); err == nil && info.IsDir() {
		address = wire.SocketPath(address, defaultPort)
	}
	removeIfStale(address)
	listener, err := net.Listen("unix", address)
	if err != nil {
		return nil, err
	}
	// As with Postgres, the directory and the login decide who gets in.
	return listener, os.Chmod(address, 0o777)
}

// removeIfStale removes a socket that a killed proxy has left behind.
func removeIfStale(path string) {
	if info, err := os.Lstat(path); err != nil || info.Mode().Type() != os.ModeSocket {
		return
	}
	if conn, err := net.Dial("unix", path); err == nil {
		conn.Close()
	} else if errors.Is(err, syscall.ECONNREFUSED) {
		os.Remove(path)
	}
}
