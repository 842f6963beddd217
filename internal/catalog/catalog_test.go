package catalog

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"pgjury/internal/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

// session is a Querier that sandboxes each query as the proxy does.
type session struct {
	t       testing.TB
	conn    *pgx.Conn
	queries []string
}

// open connects to db and runs sql, in which $role stands for a role of db's own.
func open(t testing.TB, db *pgtest.DB, sql string) *session {
	s := &session{t: t, conn: db.Connect(t)}
	s.exec(sql)
	return s
}

func newSession(t testing.TB, sql string) *session { return open(t, pgtest.NewDB(t, ""), sql) }

func (s *session) exec(sql string) {
	s.t.Helper()
	sql = strings.ReplaceAll(sql, "$role", "role_"+s.conn.Config().Database)
	if _, err := s.conn.Exec(context.Background(), sql); err != nil {
		s.t.Fatalf("%s: %v", sql, err)
	}
}

func (s *session) Query(ctx context.Context, sql string, args ...string) (rows [][]string, err error) {
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	s.queries = append(s.queries, sql)
	begin, end := "BEGIN", "ROLLBACK"
	if s.conn.PgConn().TxStatus() == 'T' {
		begin, end = "SAVEPOINT s", "ROLLBACK TO s; RELEASE s"
	}
	s.exec(begin + "; SET LOCAL transaction_read_only = on; SET LOCAL statement_timeout = '20s'")
	defer s.exec(end)
	return Conn{s.conn.PgConn()}.Query(ctx, sql, args...)
}

func (s *session) version() string {
	s.t.Helper()
	version, err := Version(s.t.Context(), s)
	if err != nil {
		s.t.Fatal(err)
	}
	return version
}

func (s *session) load() *Schema {
	s.t.Helper()
	schema, err := Load(s.t.Context(), s, Options{})
	if err != nil {
		s.t.Fatal(err)
	}
	return schema
}

func (s *session) describe(schema *Schema, question string, values bool) Description {
	s.t.Helper()
	d, err := schema.Describe(s.t.Context(), s, Request{Question: question, Values: values})
	if err != nil {
		s.t.Fatal(err)
	}
	return d
}

func (s *session) text() string { return s.describe(s.load(), "", true).Schema }

// expect checks that text has each part, or lacks it if the part starts with "!".
func expect(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if bare, negated := strings.CutPrefix(part, "!"); strings.Contains(text, bare) == negated {
			t.Errorf("want %q in:\n%s", part, text)
		}
	}
}

func TestVersionChangesWithEveryDefinition(t *testing.T) {
	for _, begin := range []string{"", "BEGIN"} {
		s := newSession(t, "CREATE ROLE $role; CREATE ROLE $role_group; CREATE ROLE $role_top;"+begin)
		versions := map[string]bool{}
		for _, ddl := range []string{
			"CREATE TABLE t(a int)", "ALTER TABLE t ADD b text", "ALTER TABLE t RENAME b TO c", "ALTER TABLE t RENAME c TO d",
			"GRANT SELECT (a) ON t TO $role", "GRANT SELECT ON t TO $role", "REVOKE USAGE ON SCHEMA public FROM public",
			"GRANT $role_group TO $role", "GRANT $role_top TO $role_group", "ALTER ROLE $role BYPASSRLS", "ALTER ROLE $role SUPERUSER",
			"COMMENT ON TABLE t IS 'x'", "COMMENT ON TABLE t IS 'y'", "COMMENT ON COLUMN t.a IS 'x'",
			"CREATE TYPE e AS ENUM ('a')", "ALTER TYPE e ADD VALUE 'b'", "ALTER TYPE e RENAME VALUE 'a' TO 'c'",
			"ALTER TABLE t ADD PRIMARY KEY (a)", "CREATE VIEW v AS SELECT 1 AS a", "CREATE OR REPLACE VIEW v AS SELECT 2 AS a",
			"CREATE FUNCTION f(e) RETURNS int STABLE RETURN 1", "ALTER FUNCTION f VOLATILE",
			"CREATE OPERATOR !! (rightarg = e, function = f)", "CREATE CAST (e AS int) WITH FUNCTION f", "CREATE DOMAIN d AS int",
			"ALTER DOMAIN d ADD CHECK (value > 0)", "ALTER TABLE t ENABLE ROW LEVEL SECURITY",
			"CREATE POLICY p ON t USING (true)", "ALTER POLICY p ON t USING (false)",
			"CREATE TEMP TABLE mine(a int)", "ALTER TABLE mine RENAME a TO b", "DROP VIEW v", "SET search_path = ''",
		} {
			s.exec("RESET ROLE;" + ddl + "; SET ROLE $role")
			if versions[s.version()] {
				t.Errorf("%s %s left the version as it was", begin, ddl)
			}
			versions[s.version()] = true
		}
	}
}

func TestVersionIgnoresDataAndOtherSessions(t *testing.T) {
	db := pgtest.NewDB(t, pgtest.Cases)
	a, b := open(t, db, ""), open(t, db, "")
	before := a.version()
	for _, sql := range []string{"INSERT INTO widgets VALUES (1)", "VACUUM FREEZE", "ANALYZE", "CREATE ROLE $role",
		"CREATE TEMP TABLE x(a serial PRIMARY KEY, b text); COMMENT ON TABLE x IS 'x'; CREATE TEMP VIEW y AS TABLE x"} {
		if b.exec(sql); a.version() != before {
			t.Fatalf("%s changed the version", sql)
		}
	}
	if a.exec("CREATE TEMP TABLE x(a int)"); a.version() == b.version() {
		t.Error("sessions with different temporary tables share a version")
	}
}

func TestSearchPathCannotRedirectOurQueries(t *testing.T) {
	s := newSession(t, pgtest.Cases)
	want := s.text()
	for _, typ := range []string{"oid", "name", "text", `"char"`} {
		s.exec(fmt.Sprintf(`CREATE FUNCTION never(%[1]s, %[1]s) RETURNS bool RETURN false;
			CREATE OPERATOR = (leftarg = %[1]s, rightarg = %[1]s, function = never);
			CREATE OPERATOR >= (leftarg = %[1]s, rightarg = %[1]s, function = never)`, typ))
	}
	s.exec(`CREATE FUNCTION "left"(text, int) RETURNS text RETURN 'x'; SET search_path = public, pg_catalog`)
	before := s.version()
	if got := s.text(); got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
	if s.exec("ALTER TABLE widgets RENAME id TO x"); s.version() == before {
		t.Error("the version missed a change")
	}
}

const shop = `
CREATE TYPE status AS ENUM ('Open', 'PAID');
CREATE DOMAIN label AS varchar(20);
CREATE TABLE customers(id int PRIMARY KEY, name label, city text, profile jsonb, password_hash text);
COMMENT ON TABLE customers IS E'People\nwho buy';
COMMENT ON COLUMN customers.city IS 'of billing';
INSERT INTO customers VALUES (1, 'Ada Lovelace', 'Oslo', '{"plan": "gold"}', 'x'), (2, 'O''Neil', 'Lima', '[1]', 'x'),
  (3, 'Cy', 'Oslo', NULL, 'x'), (4, 'Di', 'IN', NULL, 'x');
CREATE TABLE orders(id int PRIMARY KEY, customer_id int REFERENCES customers, status status, placed timestamptz);
CREATE TABLE "OrderLine"("orderId" int REFERENCES orders, "user" int, past status[], PRIMARY KEY ("orderId", "user"));
CREATE MATERIALIZED VIEW cities AS SELECT DISTINCT city AS town FROM customers;
CREATE SCHEMA archive;
CREATE TABLE archive.orders(id int);`

func BenchmarkVersion(b *testing.B) {
	s := newSession(b, shop)
	for b.Loop() {
		s.version()
	}
}

func BenchmarkEmptySandbox(b *testing.B) {
	s := newSession(b, "")
	for b.Loop() {
		_, _ = s.Query(b.Context(), "SELECT 1")
	}
}

func BenchmarkFirstDescription(b *testing.B) {
	db := pgtest.NewDB(b, shop)
	for b.Loop() {
		b.StopTimer()
		s := open(b, db, "")
		b.StartTimer()
		s.text()
		_ = s.conn.Close(b.Context())
	}
}
