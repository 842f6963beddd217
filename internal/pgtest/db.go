package pgtest

import (
	"context"
	"fmt"
	"sync/atomic"
	"testing"

	"github.com/jackc/pgx/v5"

	"pgjury/internal/pgtemp"
)

var databases atomic.Int64

// A DB is one test's own database. Roles belong to the server, so tests share them.
type DB struct {
	Name   string
	server *pgtemp.Server
}

// NewDB makes a database, runs setupSQL in it as the superuser, and drops it when the test ends.
func NewDB(t testing.TB, setupSQL string) *DB {
	t.Helper()
	if err := startShared(); err != nil {
		t.Fatalf("start postgres: %v", err)
	}
	db := &DB{Name: fmt.Sprint("test_", databases.Add(1)), server: shared.server}
	admin := db.server.URL("postgres")
	if err := execute(admin, "create database "+db.Name); err != nil {
		t.Fatalf("create database: %v", err)
	}
	t.Cleanup(func() {
		// A replication slot still in use blocks this; the database then goes with the server.
		if err := execute(admin, "drop database if exists "+db.Name+" with (force)"); err != nil {
			t.Logf("drop database: %v", err)
		}
	})
	if err := execute(db.URL(), setupSQL); err != nil {
		t.Fatalf("set up database: %v", err)
	}
	return db
}

// Server returns the server that all tests of a package share.
func (db *DB) Server() *pgtemp.Server { return db.server }

// URL returns the superuser's connection URL, which ends in "?sslmode=disable".
func (db *DB) URL() string { return db.server.URL(db.Name) }

// Connect returns a superuser connection that is closed when the test ends.
func (db *DB) Connect(t testing.TB) *pgx.Conn {
	t.Helper()
	conn, err := pgx.Connect(context.Background(), db.URL())
	if err != nil {
		t.Fatalf("connect to %s: %v", db.Name, err)
	}
	t.Cleanup(func() { _ = conn.Close(context.Background()) })
	return conn
}
