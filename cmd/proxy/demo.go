package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"strings"
	"sync"
	"syscall"

	"github.com/jackc/pgx/v5/pgconn"

	"pgjury/internal/nl"
	"pgjury/internal/pgtemp"
	"pgjury/internal/sample"
	"pgjury/wire"
)

type demoCommand struct {
	Jury juryFlags `embed:""`
}

func (c *demoCommand) Run() error {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, syscall.SIGHUP)
	// Ctrl-C ends the set-up. Once psql runs, it is psql's to act on.
	setUp, stopSetUp := signal.NotifyContext(ctx, os.Interrupt)
	defer stopSetUp()
	defer stop()
	ignorePostgresVariables()

	log := newLog(slog.LevelWarn)
	config, local, err := c.Jury.config("eager", log)
	if err != nil {
		return err
	}
	if local != nil {
		defer local.Close()
	}
	password := rand.Text()
	postgres, err := pgtemp.Start(setUp, pgtemp.Options{Password: password})
	if err != nil {
		return err
	}
	defer postgres.Stop() //nolint:errcheck // its data is thrown away
	if err := loadSample(setUp, postgres); err != nil {
		return fmt.Errorf("could not load the sample database: %w", err)
	}
	if local != nil {
		if err := local.Wait(setUp); err != nil {
			return err
		}
	}

	backend, err := wire.ParseBackend("postgres://" + postgres.Addr + "?sslmode=disable")
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	server := &wire.Server{Backend: backend, NewHandler: nl.New(config).NewHandler, Log: log}
	var serving sync.WaitGroup
	var serveErr error
	serving.Go(func() { serveErr = server.Serve(ctx, listener) })
	err = runPsql(ctx, listener.Addr().String(), password)
	stop()
	serving.Wait()
	return errors.Join(serveErr, err)
}

// ignorePostgresVariables keeps settings meant for the user's own servers away from this one.
func ignorePostgresVariables() {
	for _, variable := range os.Environ() {
		name, _, _ := strings.Cut(variable, "=")
		if strings.HasPrefix(name, "PG") && !strings.HasPrefix(name, "PGJURY_") {
			os.Unsetenv(name)
		}
	}
}

const sampleDatabase = "shop"

func loadSample(ctx context.Context, postgres *pgtemp.Server) error {
	run := func(database, sql string) error {
		conn, err := pgconn.Connect(ctx, postgres.URL(database))
		if err != nil {
			return err
		}
		defer conn.Close(ctx)
		return conn.Exec(ctx, sql).Close()
	}
	if err := run("postgres", "CREATE DATABASE "+sampleDatabase); err != nil {
		return err
	}
	return run(sampleDatabase, sample.SQL)
}

func runPsql(ctx context.Context, address, password string) error {
	psql, err := pgtemp.Bin("psql")
	if err != nil {
		return err
	}
	tries := []string{`\dt`}
	for _, question := range sample.Questions {
		tries = append(tries, "nl: "+question+";")
	}
	tries = slices.Concat(tries, []string{"SHOW nl.last;", "SELECT nmae FROM customers WHERE city = 'Berlin';"})
	fmt.Fprintf(os.Stderr, "This is psql, through pgjury, on the database of a wholesaler. \\q removes it. Try:\n\n  %s\n\n",
		strings.Join(tries, "\n  "))

	cmd := exec.CommandContext(ctx, psql, "postgres://"+pgtemp.Superuser+"@"+address+"/"+sampleDatabase)
	cmd.Env = append(os.Environ(), "PGPASSWORD="+password)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	if err := cmd.Run(); err != nil && ctx.Err() == nil {
		return fmt.Errorf("psql: %w", err)
	}
	return nil
}
