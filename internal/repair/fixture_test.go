package repair

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"pgjury/internal/catalog"
	"pgjury/internal/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

const moreTables = `
create table staff(id int primary key, first_name text, age text, score float8, hired date, boss_id int, badge text unique,
  min_pay int, pid int, isactive bool, "order" int, country text);
insert into staff values (1,'Eve','32',1.25,'2020-01-02',null,null,10,7,true,2,'NO'), (2,'Flo','9',2.5,'2021-03-04',1,null,20,8,false,1,'PE');
create table "Accounts"("Id" int primary key, "displayName" text, "ownerName" text);
insert into "Accounts" values (1,'Main','Ada');
create table cities(city text primary key, county text);
insert into cities values ('Oslo','Viken'),('Lima','Lima');
create table places(id int, county text, colour text, color text);
create table rules(id int, price int, user_id int, started_at date, zip text, "desc" text);
insert into rules values (1,5,1,'2020-01-02','007','a'), (2,6,1,'2021-01-02','7','b');
create function double_it(n int) returns int immutable language sql as 'select 2 * n';`

// A database is a connection with its schema.
type database struct {
	conn   *pgconn.PgConn
	schema *catalog.Schema
}

func open(t testing.TB, setup string) *database {
	db := &database{conn: pgtest.NewDB(t, setup).Connect(t).PgConn()}
	var err error
	if db.schema, err = catalog.Load(t.Context(), db, catalog.Options{}); err != nil {
		t.Fatal(err)
	}
	return db
}

func newDatabase(t testing.TB) *database { return open(t, pgtest.Cases+moreTables) }

func (db *database) Query(ctx context.Context, sql string, args ...string) ([][]string, error) {
	_, rows, err := db.run(ctx, sql, args...)
	return rows, err
}

func (db *database) run(ctx context.Context, sql string, args ...string) (labels []string, rows [][]string, err error) {
	var params [][]byte
	for _, arg := range args {
		params = append(params, []byte(arg))
	}
	result := db.conn.ExecParams(ctx, sql, params, nil, nil, nil).Read()
	for _, field := range result.FieldDescriptions {
		labels = append(labels, field.Name)
	}
	for _, cells := range result.Rows {
		var row []string
		for _, cell := range cells {
			row = append(row, string(cell))
		}
		rows = append(rows, row)
	}
	return labels, rows, result.Err
}

// table runs sql and writes its result as "label,label: cell,cell; cell,cell".
func (db *database) table(t testing.TB, sql string, args ...string) string {
	t.Helper()
	labels, rows, err := db.run(t.Context(), sql, args...)
	if err != nil {
		t.Fatalf("%s: %v", sql, err)
	}
	var lines []string
	for _, row := range rows {
		lines = append(lines, strings.Join(row, ","))
	}
	return strings.Join(labels, ",") + ": " + strings.Join(lines, "; ")
}

func (db *database) check(ctx context.Context, sql string) (*Failure, error) {
	_, err := db.conn.Prepare(ctx, "", sql, nil)
	if e, ok := errors.AsType[*pgconn.PgError](err); ok {
		return &Failure{Code: e.Code, Message: e.Message, Routine: e.Routine, Position: int(e.Position)}, nil
	}
	return nil, err
}

// failure returns the server's error for sql, which must have one.
func (db *database) failure(t testing.TB, sql string) Failure {
	t.Helper()
	failure, err := db.check(t.Context(), sql)
	if failure == nil {
		t.Fatalf("%s: got %v, want an error from the server", sql, err)
	}
	return *failure
}

func (db *database) mend(t testing.TB, sql string) Fix {
	t.Helper()
	fix, err := Mend(t.Context(), db.check, db.schema, sql, db.failure(t, sql))
	if err != nil {
		t.Fatal(err)
	}
	return fix
}
