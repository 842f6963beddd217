//go:build compat

package compat

import (
	"slices"
	"testing"
	"time"

	"pgjury/internal/proxytest"
)

// A setup is a proxy and what lies behind it.
type setup struct {
	pg       *postgres
	address  string // where clients connect
	rootCert string // the proxy's certificate, if it has one
	pooler   string // PgBouncer's address, if it is the backend
}

var setups = map[string]func(*testing.T) setup{
	"postgres15": func(t *testing.T) setup { return plain(t, "15") },
	"postgres18": func(t *testing.T) setup { return plain(t, "18") },
	"tls": func(t *testing.T) setup {
		pg, own := startPostgres(t, "18", ""), newCertificate(t)
		proxy := startProxy(t, pg.Addr+"?sslmode=verify-full&sslrootcert="+pg.cert.file, own.flags()...)
		return setup{pg: pg, address: refusePlainLogins(t, proxy), rootCert: own.file}
	},
	"pgbouncer": func(t *testing.T) setup {
		pg := startPostgres(t, "15", "")
		pooler := startPgBouncer(t, pg)
		return setup{pg: pg, address: startProxy(t, pooler+"?sslmode=disable"), pooler: pooler}
	},
}

func plain(t *testing.T, major string) setup {
	pg := startPostgres(t, major, "")
	return setup{pg: pg, address: startProxy(t, pg.Addr+"?sslmode=disable")}
}

type driver struct {
	name  string
	run   func(*testing.T, job) transcript
	lacks []string   // steps for which it has no API
	gives transcript // where its lines differ from the scenario's
	// The URL parameters that it needs for a server with TLS, and for one without.
	tls, noTLS []string
}

var (
	python  = installed("PYTHON", "bin", "python")
	require = []string{"sslmode=require"}
)

var drivers = []driver{
	{name: "pgx", run: inProcess(pgxSteps)},
	{name: "pq", run: inProcess(pqSteps), lacks: []string{"batch", "pipeline"}, noTLS: []string{"sslmode=disable"}},
	{name: "pgproto3v2", run: inProcess(pgprotoSteps), tls: require},
	{name: "psycopg2", run: external(python, "-B", "clients/with_psycopg2.py"), lacks: []string{"pipeline"}},
	{name: "psycopg3", run: external(python, "-B", "clients/with_psycopg3.py")},
	{name: "asyncpg", run: external(python, "-B", "clients/with_asyncpg.py"), lacks: []string{"pipeline"},
		gives: transcript{"cancel": {"1"}}},
	{name: "node-pg", run: external("node", "clients/with_pg.js"), lacks: []string{"batch", "pipeline"}, tls: require},
	{name: "postgres.js", run: external("node", "clients/with_postgres.js"), tls: require},
	{name: "jdbc", run: external("java", "-XX:TieredStopAtLevel=1", "-Dfile.encoding=UTF-8", "-Dstdout.encoding=UTF-8",
		"-cp", installed("JAVA", "postgresql.jar"), "clients/WithJdbc.java"), lacks: []string{"pipeline"}},
}

func TestClients(t *testing.T) {
	t.Parallel()
	for name, start := range setups {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := start(t)
			for _, p := range programs {
				t.Run(p.name, func(t *testing.T) { p.test(t, s) })
			}
			for _, d := range drivers {
				t.Run(d.name, func(t *testing.T) { d.test(t, s) })
			}
		})
	}
}

func (d driver) test(t *testing.T, s setup) {
	database, params := s.pg.newDatabase(t, schema), d.noTLS
	if s.rootCert != "" {
		params = d.tls
	}
	var impossible transcript
	if s.pooler != "" {
		impossible = d.failuresOfPooler(t, loginURL(s.pooler, database, params...))
	}
	j := job{url: loginURL(s.address, database, params...), rootCert: s.rootCert, patience: proxytest.Patience}
	if _, j.unnamed = impossible["prepared"]; j.unnamed {
		t.Logf("named statements are off, as PgBouncer alone gives %q", slices.Compact(impossible["prepared"]))
		delete(impossible, "prepared")
	}
	for _, c := range scenario {
		if _, skipped := impossible[c.step]; !skipped && !slices.Contains(d.lacks, c.step) {
			j.steps = append(j.steps, c.step)
		}
	}
	got := d.run(t, j)
	for _, c := range scenario {
		if own, differs := d.gives[c.step]; differs {
			c.want = own
		}
		if lines, skipped := impossible[c.step]; skipped {
			t.Run(c.step, func(t *testing.T) { t.Skipf("PgBouncer alone gives %q", lines) })
		} else if slices.Contains(j.steps, c.step) && !slices.Equal(got[c.step], c.want) {
			t.Errorf("%s: got %q, want %q", c.step, got[c.step], c.want)
		}
	}
	if left := s.pg.direct(t, database, selectGuests); left != guestsLeft {
		t.Errorf("%s: got %q, want %q", selectGuests, left, guestsLeft)
	}
}

// failuresOfPooler tries the steps that need a session with no proxy in between, and returns those that fail.
func (d driver) failuresOfPooler(t *testing.T, url string) transcript {
	got := d.run(t, job{url: url, steps: []string{"notify", "prepared"}, patience: 300 * time.Millisecond})
	for _, c := range scenario {
		if slices.Equal(got[c.step], c.want) {
			delete(got, c.step)
		}
	}
	return got
}
