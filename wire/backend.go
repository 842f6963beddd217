package wire

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// Backend says how to reach the server. It holds no credentials.
type Backend struct {
	network, address string
	attempts         []*tls.Config // tried in order; nil is a plain connection
	directTLS        bool
}

// ParseBackend reads a URL of the form postgres://HOST:PORT?sslmode=MODE, with
// libpq's parameters host (also a socket directory), port, sslmode, sslrootcert
// and sslnegotiation. A user, password or database in it is ignored. Unlike a
// driver it looks at no environment variable, password file or client
// certificate, which would lend the proxy's standing to its clients.
func ParseBackend(rawURL string) (*Backend, error) {
	u, err := url.Parse(rawURL)
	if err != nil || u.Scheme != "postgres" && u.Scheme != "postgresql" || u.Opaque != "" {
		return nil, errors.New("expected a URL such as postgres://HOST:PORT?sslmode=require")
	}
	params := u.Query()
	known := []string{"host", "port", "sslmode", "sslrootcert", "sslnegotiation"}
	for name := range params {
		if !slices.Contains(known, name) {
			return nil, fmt.Errorf("parameter %q is not one of %s", name, strings.Join(known, ", "))
		}
	}
	host := cmp.Or(params.Get("host"), u.Hostname(), "localhost")
	port := cmp.Or(params.Get("port"), u.Port(), "5432")
	if _, err := strconv.ParseUint(port, 10, 16); err != nil || strings.Contains(host, ",") {
		return nil, errors.New("expected one host and a port number")
	}
	b := &Backend{network: "tcp", address: net.JoinHostPort(host, port)}
	if err := b.configureTLS(host, params); err != nil {
		return nil, err
	}
	if filepath.IsAbs(host) { // as in libpq, sslmode does not apply to a socket
		return &Backend{network: "unix", address: SocketPath(host, port), attempts: []*tls.Config{nil}}, nil
	}
	return b, nil
}

// SocketPath returns where Postgres clients look for a socket in dir.
func SocketPath(dir, port string) string {
	return filepath.Join(dir, ".s.PGSQL."+port)
}

func (b *Backend) String() string { return b.address }

func (b *Backend) configureTLS(host string, params url.Values) error {
	mode, rootCert := params.Get("sslmode"), params.Get("sslrootcert")
	if rootCert == "system" {
		mode = cmp.Or(mode, "verify-full")
	}
	config, err := clientTLS(host, mode, rootCert)
	if err != nil {
		return err
	}
	switch mode {
	case "disable":
		b.attempts = []*tls.Config{nil}
	case "allow":
		b.attempts = []*tls.Config{nil, config}
	case "prefer", "":
		b.attempts = []*tls.Config{config, nil}
	case "require", "verify-ca", "verify-full":
		b.attempts = []*tls.Config{config}
	default:
		return fmt.Errorf("sslmode %q is not one of disable, allow, prefer, require, verify-ca, verify-full", mode)
	}
	switch negotiation := params.Get("sslnegotiation"); {
	case negotiation == "direct" && !slices.Contains(b.attempts, nil):
		b.directTLS = true
	case negotiation != "" && negotiation != "postgres":
		return errors.New("sslnegotiation must be postgres, or direct with an sslmode of require or stricter")
	}
	return nil
}

// clientTLS checks what libpq checks: the chain whenever there is a root
// certificate, and the host name only under verify-full.
func clientTLS(host, mode, rootCert string) (*tls.Config, error) {
	config := &tls.Config{ServerName: host, NextProtos: []string{alpn}, InsecureSkipVerify: mode != "verify-full"}
	if rootCert == "" || rootCert == "system" {
		if mode == "verify-ca" || rootCert == "system" && mode != "verify-full" {
			return nil, errors.New("the system's root certificates need sslmode=verify-full; for another mode name a file in sslrootcert")
		}
		return config, nil
	}
	pem, err := os.ReadFile(rootCert)
	if err != nil {
		return nil, fmt.Errorf("sslrootcert: %w", err)
	}
	config.RootCAs = x509.NewCertPool()
	if !config.RootCAs.AppendCertsFromPEM([]byte(strings.TrimPrefix(string(pem), "\ufeff"))) {
		return nil, fmt.Errorf("sslrootcert: %s holds no PEM certificate", rootCert)
	}
	if config.InsecureSkipVerify {
		config.VerifyConnection = func(state tls.ConnectionState) error {
			opts := x509.VerifyOptions{Roots: config.RootCAs, Intermediates: x509.NewCertPool()}
			for _, cert := range state.PeerCertificates[1:] {
				opts.Intermediates.AddCert(cert)
			}
			_, err := state.PeerCertificates[0].Verify(opts)
			return err
		}
	}
	return config, nil
}

// Probe connects without logging in, and reports whether that was over TLS.
func (b *Backend) Probe(ctx context.Context) (encrypted bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, cancelTimeout)
	defer cancel()
	err = b.connect(ctx, nil, func(backend *link) error {
		encrypted = backend.tls != nil
		backend.close()
		return nil
	})
	return encrypted, err
}

func (b *Backend) dial(ctx context.Context) (net.Conn, error) {
	return new(net.Dialer).DialContext(ctx, b.network, b.address)
}

// connect calls use with a connection: spare if that is not nil, or else a new
// one. If sslmode allows a second kind, that is tried after a failure that it
// might cure. When use succeeds, the connection is its to close. ctx must have
// a deadline, which the connection keeps.
func (b *Backend) connect(ctx context.Context, spare net.Conn, use func(*link) error) (err error) {
	if spare != nil && b.attempt(ctx, newLink(spare), b.attempts[0], use) == nil {
		return nil
	}
	for _, config := range b.attempts {
		conn, dialErr := b.dial(ctx)
		if dialErr != nil {
			return fmt.Errorf("could not connect to the server: %w", dialErr)
		}
		backend := newLink(conn)
		err = b.attempt(ctx, backend, config, use)
		refusal, refused := errors.AsType[*Error](err)
		if err == nil || refused && refusal.Code != codeUnauthorized || config != nil && backend.tls == nil {
			break
		}
	}
	return err
}

func (b *Backend) attempt(ctx context.Context, backend *link, config *tls.Config, use func(*link) error) error {
	deadline, _ := ctx.Deadline()
	_ = backend.conn.SetDeadline(deadline)
	defer context.AfterFunc(ctx, func() { _ = backend.conn.Close() })()
	err := b.encrypt(ctx, backend, config)
	if err == nil {
		err = use(backend)
	}
	if err != nil {
		_ = backend.conn.Close()
	}
	return err
}

func (b *Backend) encrypt(ctx context.Context, backend *link, config *tls.Config) error {
	if config == nil {
		return nil
	}
	if !b.directTLS {
		var answer [1]byte
		_, err := backend.Write(startupPacket(sslRequestCode, nil))
		if err == nil {
			_, err = io.ReadFull(backend, answer[:])
		}
		switch {
		case err != nil:
			return fmt.Errorf("could not ask the server for TLS: %w", err)
		case answer[0] == 'N' && slices.Contains(b.attempts, nil):
			return nil
		case answer[0] != 'S':
			return errors.New("the server does not accept TLS, which the proxy's sslmode requires")
		}
	}
	if err := backend.startTLS(ctx, tls.Client, config); err != nil {
		return fmt.Errorf("TLS to the server failed: %w", err)
	}
	return nil
}
