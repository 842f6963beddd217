package pgtest_test

import (
	"errors"
	"fmt"
	"net"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"pgjury/internal/pgtest"
)

func TestMain(m *testing.M) { pgtest.MainNoLeaks(m) }

func TestEachRoleGetsItsLoginMethod(t *testing.T) {
	db := pgtest.NewDB(t, "create role plain login; create role member login in role scram_user")
	for role, want := range map[string]pgproto3.BackendMessage{
		"postgres":          &pgproto3.AuthenticationOk{},
		"plain":             &pgproto3.AuthenticationOk{},
		"member":            &pgproto3.AuthenticationSASL{},
		pgtest.SCRAMUser:    &pgproto3.AuthenticationSASL{},
		pgtest.MD5User:      &pgproto3.AuthenticationMD5Password{},
		pgtest.PasswordUser: &pgproto3.AuthenticationCleartextPassword{},
	} {
		if got := firstReply(t, db, role); fmt.Sprintf("%T", got) != fmt.Sprintf("%T", want) {
			t.Errorf("%s got %T, want %T", role, got, want)
		}
	}
}

func firstReply(t *testing.T, db *pgtest.DB, role string) pgproto3.BackendMessage {
	t.Helper()
	conn, err := net.Dial("tcp", db.Server().Addr)
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	client := pgproto3.NewFrontend(conn, conn)
	client.Send(&pgproto3.StartupMessage{
		ProtocolVersion: pgproto3.ProtocolVersion30,
		Parameters:      map[string]string{"user": role, "database": db.Name},
	})
	if err := client.Flush(); err != nil {
		t.Fatal(err)
	}
	reply, err := client.Receive()
	if err != nil {
		t.Fatal(err)
	}
	return reply
}

func TestConnections(t *testing.T) {
	db := pgtest.NewDB(t, "")
	cert, _ := pgtest.Cert()
	stranger, _ := pgtest.NewCert(t)
	for options, want := range map[string]bool{
		"user=md5_user password=secret":                          true,
		"user=scram_user password=secret":                        true,
		"user=password_user password=secret":                     true,
		"user=scram_user password=wrong":                         false,
		"replication=true":                                       true,
		"replication=database":                                   true,
		"host=" + db.Server().SocketDir:                          true,
		"sslmode=verify-full sslrootcert=" + cert:                true,
		"host=localhost sslmode=verify-full sslrootcert=" + cert: true,
		"sslmode=verify-full sslrootcert=" + stranger:            false,
	} {
		conn, err := pgx.Connect(t.Context(), fmt.Sprintf("host=127.0.0.1 port=%d dbname=%s user=postgres %s", db.Server().Port, db.Name, options))
		if (err == nil) != want {
			t.Errorf("%s: error %v, want success %t", options, err, want)
		}
		if err == nil {
			_ = conn.Close(t.Context())
		}
	}
}

func TestMustFailCasesFailAsLabelled(t *testing.T) {
	conn := pgtest.NewDB(t, pgtest.Cases).Connect(t)
	if len(pgtest.MustFailCases()) == 0 || len(pgtest.GuardCases()) == 0 {
		t.Fatal("no cases")
	}
	for _, c := range pgtest.MustFailCases() {
		_, err := conn.Exec(t.Context(), c.SQL)
		if pgErr, ok := errors.AsType[*pgconn.PgError](err); !ok || pgErr.Code != c.SQLState {
			t.Errorf("%s: got %v, want SQLSTATE %s", c.SQL, err, c.SQLState)
		}
	}
}
