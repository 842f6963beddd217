package bench

import (
	"context"
	"flag"
	"fmt"
	"hash/crc32"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"pgjury/internal/catalog"
	"pgjury/internal/eval"
	"pgjury/internal/pgtemp"
	"pgjury/internal/sqltext"
)

var (
	data  = flag.String("data", "", "a directory with ask.jsonl and databases/NAME.sql[.gz]")
	split = flag.String("split", "train", "the questions to ask")
)

// BenchmarkRetrieval loads all databases as schemas of one, and counts the
// questions for which every table of a gold query is offered to the model.
func BenchmarkRetrieval(b *testing.B) {
	if *data == "" {
		b.Skip("it needs -data")
	}
	cases, err := eval.Load(filepath.Join(*data, "ask.jsonl"))
	check(b, err)
	cases = slices.DeleteFunc(cases, func(c eval.Case) bool { return c.Split != *split })
	db := mergeDatabases(b)
	schema, err := catalog.Load(b.Context(), db, catalog.Options{})
	check(b, err)
	found := 0
	for _, c := range cases {
		d, err := schema.Describe(b.Context(), db, catalog.Request{Question: c.Text})
		check(b, err)
		if slices.ContainsFunc(c.Gold, func(gold string) bool { return offersAll(d.Offered, c.Database, gold) }) {
			found++
		} else if testing.Verbose() {
			fmt.Println("missed:", c.Database, c.Text)
		}
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(len(cases)), "questions")
	b.ReportMetric(100*float64(found)/float64(len(cases)), "%-offered")
}

// schemaFor stands in for a database's public schema. It gives no hint of the subject.
func schemaFor(database string) string {
	return fmt.Sprintf("s%d", crc32.ChecksumIEEE([]byte(database)))
}

func mergeDatabases(b *testing.B) catalog.Conn {
	postgres, err := pgtemp.Start(b.Context(), pgtemp.Options{})
	check(b, err)
	b.Cleanup(func() { check(b, postgres.Stop()) })
	files, err := filepath.Glob(filepath.Join(*data, "databases", "*.sql*"))
	check(b, err)
	for _, file := range files {
		name, _, _ := strings.Cut(filepath.Base(file), ".")
		const load = `gzip -cdf "$1" | psql -Xq -v ON_ERROR_STOP=1 "$2" -f - -c "alter schema public rename to $3; create schema public"`
		check(b, exec.Command("sh", "-c", load, "sh", file, postgres.URL("postgres"), schemaFor(name)).Run())
	}
	conn, err := pgconn.Connect(b.Context(), postgres.URL("postgres"))
	check(b, err)
	b.Cleanup(func() { conn.Close(context.Background()) })
	return catalog.Conn{PgConn: conn}
}

func offersAll(offered []*catalog.Relation, database, gold string) bool {
	statement, err := sqltext.Parse(gold)
	return err == nil && !slices.ContainsFunc(statement.Sources, func(s sqltext.Source) bool {
		if s.Schema == "" || s.Schema == "public" {
			s.Schema = schemaFor(database)
		}
		return !slices.Contains(statement.With, s.Name) &&
			!slices.ContainsFunc(offered, func(r *catalog.Relation) bool { return r.Schema == s.Schema && r.Name == s.Name })
	})
}
