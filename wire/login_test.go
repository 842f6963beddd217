package wire_test

import (
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"pgjury/internal/pgtemp"
	"pgjury/internal/pgtest"
	"pgjury/internal/proxytest"
	"pgjury/wire"
)

const backendHasTLS = "select ssl from pg_stat_ssl where pid = pg_backend_pid()"

func TestEveryLoginWorksOnEveryPairOfLegs(t *testing.T) {
	db := pgtest.NewDB(t, "")
	for backendMode, ssl := range map[string]string{"disable": "f", "require": "t"} {
		address := proxytest.Start(t, &wire.Server{Certificate: certificate(t)}, backendURL(db, "sslmode="+backendMode))
		for _, client := range []string{"sslmode=disable", "sslmode=require", "sslmode=require&sslnegotiation=direct"} {
			for _, user := range []string{"postgres", pgtest.MD5User, pgtest.SCRAMUser, pgtest.PasswordUser} {
				t.Run(fmt.Sprintf("%s %s backend %s", user, client, backendMode), func(t *testing.T) {
					conn := connect(t, url(address, user+":"+pgtest.Password, db.Name, client))
					if got := value(t, conn, "select current_user || ssl::text::char from ("+backendHasTLS+") s"); got != user+ssl {
						t.Errorf("got %s", got)
					}
					if user != "postgres" {
						_, err := pgconn.Connect(t.Context(), url(address, user+":wrong", db.Name, client))
						expectError(t, err, "28P01")
					}
				})
			}
		}
	}
}

func TestPasswordsThatNeedSASLprep(t *testing.T) {
	db := pgtest.NewDB(t, "create role prepped login in role "+pgtest.SCRAMUser)
	address := proxytest.Start(t, &wire.Server{Certificate: certificate(t)}, backendURL(db, "sslmode=require"))
	for _, password := range []string{"I\u00adX\u00aa", "bell\a\u00e9", "a b,=c"} {
		_, err := db.Connect(t).Exec(t.Context(), "alter role prepped password '"+password+"'")
		check(t, err)
		config, err := pgconn.ParseConfig(url(address, "prepped", db.Name, "sslmode=require"))
		check(t, err)
		config.Password = password
		conn, err := pgconn.ConnectConfig(t.Context(), config)
		check(t, err)
		conn.Close(t.Context())
	}
}

func TestChannelBindingHoldsWithTheServersCertificate(t *testing.T) {
	db := pgtest.NewDB(t, "")
	cert, err := tls.LoadX509KeyPair(pgtest.Cert())
	check(t, err)
	address := proxytest.Start(t, &wire.Server{Certificate: &cert}, backendURL(db, "sslmode=require"))
	conn := connect(t, url(address, pgtest.SCRAMUser+":"+pgtest.Password, db.Name, "sslmode=require", "channel_binding=require"))
	if value(t, conn, backendHasTLS) != "t" {
		t.Error("the backend leg has no TLS")
	}
}

func TestTheProxysOwnPasswordIsNeverUsed(t *testing.T) {
	db := pgtest.NewDB(t, "")
	t.Setenv("PGPASSWORD", pgtest.Password)
	backend := url(db.Server().Addr, pgtest.SCRAMUser+":"+pgtest.Password, db.Name, "sslmode=require")
	address := proxytest.Start(t, &wire.Server{Certificate: certificate(t)}, backend)
	config, err := pgconn.ParseConfig(url(address, pgtest.SCRAMUser, db.Name, "sslmode=require"))
	check(t, err)
	config.Password = ""
	_, err = pgconn.ConnectConfig(t.Context(), config)
	expectError(t, err, "empty password")
}

func TestALoginWithoutAPasswordNeedsLoopbackOnBothSides(t *testing.T) {
	db := pgtest.NewDB(t, "")
	overTCP, overSocket := backendURL(db), fmt.Sprintf("postgres://?host=%s&port=%d", db.Server().SocketDir, db.Server().Port)
	for name, c := range map[string]struct{ backend, network, listen string }{
		"a listener on all addresses": {overTCP, "tcp4", ":0"},
		"a socket to the backend":     {overSocket, "tcp", "127.0.0.1:0"},
		"a socket as the listener":    {overTCP, "unix", ""},
	} {
		for _, allowed := range []bool{false, true} {
			t.Run(fmt.Sprint(name, " ", allowed), func(t *testing.T) {
				dir, err := os.MkdirTemp("", "sock") // t.TempDir is too long for a socket
				check(t, err)
				defer os.RemoveAll(dir)
				listen := c.listen
				if c.network == "unix" {
					listen = wire.SocketPath(dir, "1")
				}
				address := proxytest.StartOn(t, &wire.Server{AllowPasswordless: allowed}, c.backend, c.network, listen)
				where := "host=" + dir + " port=1"
				if _, port, err := net.SplitHostPort(address); err == nil {
					where = "host=127.0.0.1 port=" + port
				}
				where += " sslmode=disable dbname=" + db.Name
				connect(t, where+" user="+pgtest.SCRAMUser+" password="+pgtest.Password)
				if allowed {
					connect(t, where+" user=postgres")
				} else {
					_, err := pgconn.Connect(t.Context(), where+" user=postgres")
					expectError(t, err, "without a password")
				}
			})
		}
	}
}

func TestWithACertificateRemoteClientsMustUseTLS(t *testing.T) {
	db := pgtest.NewDB(t, "")
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	proxytest.Serve(t, &wire.Server{Certificate: certificate(t)}, backendURL(db), seemsRemote{listener})
	address := listener.Addr().String()
	connect(t, url(address, "postgres", db.Name, "sslmode=require"))
	_, err = pgconn.Connect(t.Context(), url(address, "postgres", db.Name, "sslmode=disable"))
	expectError(t, err, "requires TLS")
}

// seemsRemote reports a documentation address for its loopback clients.
type seemsRemote struct{ net.Listener }

func (l seemsRemote) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return remoteConn{conn.(*net.TCPConn)}, nil
}

type remoteConn struct{ *net.TCPConn }

func (remoteConn) RemoteAddr() net.Addr { return &net.TCPAddr{IP: net.IPv4(192, 0, 2, 1)} }

func TestSSLModeTowardsTheBackend(t *testing.T) {
	rootCert, keyFile := pgtest.Cert()
	certPEM, _ := os.ReadFile(rootCert)
	keyPEM, _ := os.ReadFile(keyFile)
	picky, err := pgtemp.Start(t.Context(), pgtemp.Options{CertPEM: certPEM, KeyPEM: keyPEM,
		HBA: "hostssl postgres all 127.0.0.0/8 trust\nhostnossl template1 all 127.0.0.0/8 trust\nlocal all all trust\n"})
	check(t, err)
	defer func() { check(t, picky.Stop()) }()
	otherCert, _ := pgtest.NewCert(t)
	saved := filepath.Join(t.TempDir(), "root.pem")
	check(t, os.WriteFile(saved, append([]byte("\ufeff"), certPEM...), 0o600))
	for _, c := range []struct{ params, database, ssl, failure string }{
		{"sslmode=disable", "postgres", "", "no pg_hba.conf entry"},
		{"sslmode=allow", "template1", "f", ""},
		{"sslmode=allow", "postgres", "t", ""},
		{"", "postgres", "t", ""},
		{"sslmode=prefer", "template1", "f", ""},
		{"sslmode=require", "template1", "", "no pg_hba.conf entry"},
		{"sslmode=require&sslrootcert=" + otherCert, "postgres", "", "unknown authority"},
		{"sslmode=verify-ca&sslrootcert=" + saved, "postgres", "t", ""},
		{"sslmode=verify-ca&sslrootcert=" + otherCert, "postgres", "", "unknown authority"},
		{"sslmode=verify-full&sslrootcert=" + rootCert, "postgres", "t", ""},
		{"sslrootcert=system", "postgres", "", "unknown authority"},
	} {
		address := proxytest.Start(t, &wire.Server{}, "postgres://"+picky.Addr+"?"+c.params)
		client := url(address, "postgres", c.database, "sslmode=disable")
		if c.failure != "" {
			_, err := pgconn.Connect(t.Context(), client)
			expectError(t, err, c.failure)
		} else if got := value(t, connect(t, client), backendHasTLS); got != c.ssl {
			t.Errorf("%s to %s: ssl is %s", c.params, c.database, got)
		}
	}
}

func TestABackendWithoutTLS(t *testing.T) {
	backend := fakeBackend(t, func(conn net.Conn, _ []byte) {
		_, _ = conn.Write([]byte("N"))
		send(conn, authOK, idle)
		_, _ = io.Copy(io.Discard, conn)
	})
	connect(t, url(proxytest.Start(t, &wire.Server{}, "postgres://"+backend), "u", "d", "sslmode=disable"))
	address := proxytest.Start(t, &wire.Server{}, "postgres://"+backend+"?sslmode=require")
	_, err := pgconn.Connect(t.Context(), url(address, "u", "d", "sslmode=disable"))
	expectError(t, err, "does not accept TLS")
}

func TestDirectTLSToTheBackendCarriesNameAndProtocol(t *testing.T) {
	hellos := make(chan string, 1)
	listener, err := tls.Listen("tcp", "127.0.0.1:0", &tls.Config{GetConfigForClient: func(hello *tls.ClientHelloInfo) (*tls.Config, error) {
		hellos <- fmt.Sprint(hello.ServerName, hello.SupportedProtos)
		return nil, io.EOF
	}})
	check(t, err)
	defer listener.Close()
	_, port, _ := net.SplitHostPort(listener.Addr().String())
	address := proxytest.Start(t, &wire.Server{}, "postgres://localhost:"+port+"?sslmode=require&sslnegotiation=direct")
	client := open(t, address, packet(3<<16, "user\x00u\x00\x00"))
	conn, err := listener.Accept()
	check(t, err)
	defer conn.Close()
	_ = conn.(*tls.Conn).Handshake()
	if got := <-hellos; got != "localhost[postgresql]" {
		t.Errorf("got %s", got)
	}
	expectFatal(t, pgproto3.NewFrontend(client, nil), "TLS to the server failed")
}

func TestBadBackendURLs(t *testing.T) {
	for rawURL, want := range map[string]string{
		"localhost:5432":                     "expected a URL",
		"postgres://a,b":                     "one host",
		"postgres://h?sslmode=maybe":         `"maybe"`,
		"postgres://h?sslcert=mine.pem":      `"sslcert"`,
		"postgres://h?sslmode=verify-ca":     "sslrootcert",
		"postgres://h?sslrootcert=/no/such":  "no such file",
		"postgres://h?sslnegotiation=direct": "require or stricter",
	} {
		_, err := wire.ParseBackend(rawURL)
		expectError(t, err, want)
	}
}
