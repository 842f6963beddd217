package main

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"time"

	"pgjury/cache"
	"pgjury/internal/budget"
	"pgjury/internal/nl"
	"pgjury/internal/textfile"
	"pgjury/wire"
)

// serveFlags are shared with check, which tests them.
type serveFlags struct {
	Backend           string   `required:"" placeholder:"URL" help:"The server, as postgres://HOST:PORT?sslmode=MODE. User and database come from each client."`
	Listen            []string `default:"127.0.0.1:6543" placeholder:"ADDRESS" help:"HOST:PORT, or the absolute path of a Unix socket or of its directory. May be repeated (default ${default})."`
	TLSCert           string   `and:"tls" placeholder:"FILE" help:"A PEM certificate to offer clients. Remote clients must then use TLS."`
	TLSKey            string   `and:"tls" placeholder:"FILE" help:"Its PEM key."`
	AllowPasswordless bool     `help:"Admit logins that needed no password even if listener or backend is not on TCP loopback."`

	Repair string    `enum:"off,suggest,safe,eager" default:"safe" help:"Default of nl.repair. For a read that fails, suggest hints at a repair, safe applies a sure one, and eager any. Clients cannot lift off."`
	Jury   juryFlags `embed:""`

	AskRoles        []string `group:"Limits" placeholder:"NAME" help:"The only logins that may ask questions."`
	AskDatabases    []string `group:"Limits" placeholder:"NAME" help:"The only databases in which they may."`
	RepairRoles     []string `group:"Limits" placeholder:"NAME" help:"The only logins whose failing reads are repaired."`
	RepairDatabases []string `group:"Limits" placeholder:"NAME" help:"The only databases in which they are."`
	ModelCalls      uint16   `group:"Limits" default:"16" help:"Calls to an endpoint at once. Roles take turns. 0 is no limit, here and below."`
	MaxTokens       uint32   `group:"Limits" default:"300000" help:"Tokens for one question or repair."`
	Rate            uint32   `group:"Limits" default:"120" help:"Juries a minute for one login."`
	DailyTokens     uint64   `group:"Limits" default:"0" help:"Tokens a day, by UTC, for one login."`

	storeFlag
	StoreMB uint32 `name:"store-mb" default:"256" help:"Megabytes of records that the store keeps, the newest. 0 keeps all."`

	Metrics      string        `placeholder:"HOST:PORT" help:"Serve /metrics, /healthz and /readyz there."`
	DrainTimeout time.Duration `default:"30s" help:"How long open transactions may go on after SIGTERM."`
	LogLevel     slog.Level    `default:"info" help:"debug, info, warn or error."`
	LogFormat    string        `enum:"text,json" default:"text" help:"text or json."`
}

// Validate is called by kong.
func (f *serveFlags) Validate() error {
	for _, address := range append([]string{cmp.Or(f.Metrics, ":0")}, f.Listen...) {
		if _, _, err := net.SplitHostPort(address); err != nil && !filepath.IsAbs(address) {
			return fmt.Errorf("--metrics or --listen: %w", err)
		}
	}
	return nil
}

type serveCommand struct{ serveFlags }

func (c *serveCommand) Run() error {
	ctx, stop := interruptible()
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal does not wait for the drain
	log := c.log()
	server, err := c.server(log)
	if err != nil {
		return err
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
	} else if local != nil {
		defer local.Close()
	}
	if config.Store, err = c.open(ctx, int64(c.StoreMB)<<20, log); errors.Is(err, cache.ErrUnavailable) {
		log.Error("repairs are only suggested until the store answers", "reason", err)
	} else if err != nil {
		return err
	}
	defer config.Store.Close()
	config.Backend = server.Backend.String()
	service := nl.New(c.limit(config))
	server.NewHandler, server.StrayCancel = service.NewHandler, service.PassOnCancel
	if c.Metrics != "" {
		web, err := monitor(ctx, c.Metrics, server, service, config.Store)
		if err != nil {
			return err
		}
		defer web.Close()
	}
	for _, listener := range listeners {
		log.Info("listening", "address", listener.Addr().String(), "backend", server.Backend.String(), "model_sees_values", config.ShareValues)
	}
	return server.Serve(ctx, listeners...)
}

func (f *serveFlags) server(log *slog.Logger) (_ *wire.Server, err error) {
	server := &wire.Server{AllowPasswordless: f.AllowPasswordless, DrainTimeout: f.DrainTimeout, Log: log}
	if server.Backend, err = wire.ParseBackend(f.Backend); err != nil {
		return nil, fmt.Errorf("--backend: %w", err)
	}
	if server.Certificate, err = f.certificate(); err != nil {
		return nil, fmt.Errorf("--tls-cert and --tls-key: %w", err)
	}
	return server, nil
}

func (f *serveFlags) limit(config nl.Config) nl.Config {
	config.Ask, config.Repair = nl.Access{Roles: f.AskRoles, Databases: f.AskDatabases}, nl.Access{Roles: f.RepairRoles, Databases: f.RepairDatabases}
	config.Limits = budget.Limits{Calls: int(f.ModelCalls), JuryTokens: int64(f.MaxTokens), PerMinute: int(f.Rate), DailyTokens: int64(f.DailyTokens)}
	if config.Serial {
		config.Limits.Calls = 1
	}
	return config
}

func (f *serveFlags) log() *slog.Logger {
	if f.LogFormat == "json" {
		return slog.New(slog.NewJSONHandler(os.Stderr, &slog.HandlerOptions{Level: f.LogLevel}))
	}
	return newLog(f.LogLevel)
}

func newLog(level slog.Level) *slog.Logger {
	return slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: level}))
}

// maxKeyFile is far more than any key or chain of certificates needs.
const maxKeyFile = 1 << 20

func (f *serveFlags) certificate() (*tls.Certificate, error) {
	if f.TLSCert == "" && f.TLSKey == "" {
		return nil, nil
	}
	certPEM, certErr := textfile.Read(f.TLSCert, maxKeyFile)
	keyPEM, keyErr := textfile.Read(f.TLSKey, maxKeyFile)
	if err := errors.Join(certErr, keyErr); err != nil {
		return nil, err
	}
	cert, err := tls.X509KeyPair([]byte(certPEM), []byte(keyPEM))
	return &cert, err
}
