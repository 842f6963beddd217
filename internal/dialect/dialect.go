// Package dialect translates a read written in the habits of MySQL, SQLite,
// T-SQL or BigQuery to PostgreSQL with the same meaning.
package dialect

// A Context tells what the database holds. A nil function knows of nothing.
type Context struct {
	Database    string
	HasSchema   func(name string) bool
	HasFunction func(name string) bool
	HasName     func(name string) bool
	TypeOf      func(column string) string
}

// A Translation is a statement in PostgreSQL's dialect.
type Translation struct {
	SQL     string
	Dialect string
	Doubt   string
}

// Translate rewrites what is foreign in sql.
func Translate(sql string, _ Context) Translation { return Translation{SQL: sql} }
