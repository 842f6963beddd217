// Package pgtest gives each test a fresh database on one real, throwaway Postgres.
//
// The server has TLS (see Cert) and logical replication. It trusts every role except
// MD5User, SCRAMUser, PasswordUser and their members.
package pgtest

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5"
	"go.uber.org/goleak"

	"pgjury/internal/pgtemp"
)

// The login roles that need Password, each by the method it is named for.
const (
	MD5User      = "md5_user"
	SCRAMUser    = "scram_user"
	PasswordUser = "password_user"
	Password     = "secret"
)

const hba = `
local all,replication +md5_user                   md5
host  all,replication +md5_user      127.0.0.1/32 md5
local all,replication +scram_user                 scram-sha-256
host  all,replication +scram_user    127.0.0.1/32 scram-sha-256
local all,replication +password_user              password
host  all,replication +password_user 127.0.0.1/32 password
local all,replication all                         trust
host  all,replication all            127.0.0.1/32 trust
`

const createRoles = `
set password_encryption = 'md5';
create role md5_user login password 'secret';
set password_encryption = 'scram-sha-256';
create role scram_user login password 'secret';
create role password_user login password 'secret';
`

// shared is what Run cleans up.
var shared struct {
	server  *pgtemp.Server
	certDir string
}

var startShared = sync.OnceValue(func() (err error) {
	certFile, keyFile := Cert()
	shared.server, err = pgtemp.Start(context.Background(), pgtemp.Options{
		HBA:      hba,
		Settings: map[string]string{"wal_level": "logical", "max_connections": "200", "timezone": "UTC"},
		CertPEM:  must(os.ReadFile(certFile)),
		KeyPEM:   must(os.ReadFile(keyFile)),
	})
	if err != nil {
		return err
	}
	return execute(shared.server.URL("postgres"), createRoles)
})

// Main is the body of a TestMain. It runs the tests, stops the server if one was needed, and exits.
func Main(m *testing.M) { os.Exit(Run(m)) }

// MainNoLeaks is like Main, but also fails if the tests leave a goroutine behind.
func MainNoLeaks(m *testing.M, options ...goleak.Option) {
	goleak.VerifyTestMain(runner{m}, options...)
}

type runner struct{ m *testing.M }

func (r runner) Run() int { return Run(r.m) }

// Run is like Main, but returns the exit code.
func Run(m *testing.M) int {
	code := m.Run()
	err := os.RemoveAll(shared.certDir)
	if shared.server != nil {
		err = errors.Join(err, shared.server.Stop())
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "pgtest:", err)
		return 1
	}
	return code
}

func execute(url, sql string) error {
	ctx := context.Background()
	conn, err := pgx.Connect(ctx, url)
	if err != nil {
		return err
	}
	_, err = conn.Exec(ctx, sql)
	return errors.Join(err, conn.Close(ctx))
}
