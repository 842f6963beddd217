// Package dialect translates a read written in the habits of MySQL, SQLite,
// T-SQL or BigQuery to PostgreSQL with the same meaning.
//
// A statement is read twice. The first reading gathers evidence of who wrote
// it; the second rewrites it as the dialects that remain would understand it.
// To teach it a function, add a row to a table in functions.go, casts.go or
// dates.go. rule.go explains the rows.
package dialect

import (
	"cmp"
	"math/bits"
	"strings"

	"pgjury/internal/sqltext"
)

// A Context tells what the database holds. A nil function knows of nothing.
type Context struct {
	// Database is the current one: db.table is evidence of a dialect.
	Database string
	// HasSchema reports whether a real schema of that name exists.
	HasSchema func(name string) bool
	// HasFunction reports whether a user's or an extension's function of that
	// name exists. A call of it is never translated.
	HasFunction func(name string) bool
	// HasName reports whether a table or column of exactly that name exists.
	HasName func(name string) bool
	// TypeOf returns the short type ("text", "int", "timestamp") that all
	// columns of that name have, or else "".
	TypeOf func(column string) string
}

// A Translation is a statement as PostgreSQL would have it.
type Translation struct {
	// SQL equals the input if nothing foreign was found.
	SQL string
	// Dialect is such as "MySQL" or "MySQL or BigQuery", or "" if nothing
	// foreign was found. It includes PostgreSQL if all that was found may be a slip.
	Dialect string
	// Doubt, if set, says why SQL is only a hint. It quotes no literal.
	Doubt string
}

// Translate rewrites what is foreign in sql. What it cannot translate exactly
// it leaves as it is.
func Translate(sql string, c Context) Translation {
	c.fillIn()
	// # is an operator in Postgres, so the rest must prove that it starts a comment.
	if bare := withoutHashComments(sql); bare != sql {
		if result, writers := translate(bare, c, mysql|bigquery); writers.within(others) {
			return result
		}
	}
	result, _ := translate(sql, c, others)
	return result
}

func (c *Context) fillIn() {
	for _, has := range []*func(string) bool{&c.HasSchema, &c.HasFunction, &c.HasName} {
		if *has == nil {
			*has = func(string) bool { return false }
		}
	}
	if c.TypeOf == nil {
		c.TypeOf = func(string) string { return "" }
	}
}

func translate(sql string, c Context, possible dialects) (Translation, dialects) {
	unchanged := Translation{SQL: sql}
	s, ok := newSource(sql)
	if !ok {
		return unchanged, 0
	}
	first := read(s, c, postgres, nil)
	if first.named == 0 || s.exhausted() {
		return unchanged, 0
	}
	if first.native(possible); possible != others {
		first.weight = habit // no slip makes a # comment
	}
	suspects := first.suspects()
	if first.weight < habit {
		suspects |= postgres
	}
	as := func(in dialects) Translation {
		s.reset()
		doubt := read(s, c, in, first.aliases).doubt
		return Translation{s.String(), suspects.String(), doubt}
	}
	writers := first.writers()
	result := as(writers)
	if writers != postgres && first.weight < habit {
		foreign := result
		if result = as(postgres); first.weight == slip && result.Doubt == "" && result != foreign {
			result.Doubt = cmp.Or(foreign.Doubt, "The result depends on whether this is "+result.Dialect+".")
		}
	}
	if s.exhausted() || result.SQL == sql || !keepsParameters(s.tokens, result.SQL) {
		return unchanged, 0
	}
	return result, writers
}

func keepsParameters(before sqltext.Tokens, sql string) bool {
	var after map[string]bool
	for _, token := range before {
		if !isParameter(token) {
			continue
		}
		if after == nil {
			after = map[string]bool{}
			for _, kept := range sqltext.Lex(sql) {
				after[kept.Text] = true
			}
		}
		if !after[token.Text] {
			return false
		}
	}
	return true
}

// dialects is a set.
type dialects uint8

const (
	mysql dialects = 1 << iota
	sqlite
	tsql
	bigquery
	postgres

	others = mysql | sqlite | tsql | bigquery
)

var dialectNames = []string{"MySQL", "SQLite", "T-SQL", "BigQuery", "PostgreSQL"}

func (d dialects) within(set dialects) bool { return d != 0 && d&^set == 0 }

func (d dialects) each(yield func(dialects) bool) {
	for d != 0 && yield(d&-d) {
		d &= d - 1
	}
}

func (d dialects) String() string {
	var names []string
	for one := range d.each {
		names = append(names, dialectNames[bits.TrailingZeros8(uint8(one))])
	}
	if last := len(names) - 1; last > 0 {
		return strings.Join(names[:last], ", ") + " or " + names[last]
	}
	return strings.Join(names, "")
}

// evidence is what a statement shows of its writer.
type evidence struct {
	named    dialects // have some of its foreign syntax
	lacking  dialects // lack some of its foreign syntax
	excluded dialects // lack some of the syntax that Postgres accepts
	weight   weight   // of its most telling foreign syntax
}

// A weight is how much a piece of foreign syntax says against a Postgres user
// having written the statement.
type weight int

const (
	typo  weight = iota // the rest keeps Postgres's meaning
	slip                // the rest keeps it too, but is in doubt if the dialect has another
	habit               // the rest has the dialect's meaning
)

// note records syntax that Postgres rejects and these dialects have.
func (e *evidence) note(w weight, in dialects) {
	e.named |= in
	e.lacking |= ^in
	e.weight = max(e.weight, w)
}

func (e *evidence) foreign(in dialects) { e.note(habit, in) }

// native notes syntax that only Postgres and these dialects have.
func (e *evidence) native(in dialects) { e.excluded |= others &^ in }

// suspects are the dialects that the foreign syntax may have come from.
func (e *evidence) suspects() dialects {
	fit := e.named &^ e.lacking
	if fit == 0 {
		fit = e.named // a mixture
	}
	if fit&^e.excluded == 0 {
		return fit
	}
	return fit &^ e.excluded
}

// writers are the dialects whose meaning the whole statement may have. It is
// Postgres with a borrowed word if no other fits, or if all others fit alike.
func (e *evidence) writers() dialects {
	if e.suspects()&^e.excluded == 0 || e.lacking&others == 0 {
		return postgres
	}
	return e.suspects()
}

// A reader makes one pass over a statement, rewriting it on the way.
type reader struct {
	*source
	Context
	evidence
	in      dialects // whose meaning to keep
	doubt   string
	aliases map[string]alias // by folded name
	earlier map[string]alias // those of the first reading, for use ahead of their definition
	ctes    map[string]bool
	depth   int
}

func read(s *source, c Context, in dialects, earlier map[string]alias) *reader {
	r := &reader{source: s, Context: c, in: in, earlier: earlier, aliases: map[string]alias{}, ctes: map[string]bool{}}
	r.clauses(0, len(s.tokens))
	return r
}

func (r *reader) hesitate(why string) {
	if r.doubt == "" {
		r.doubt = why
	}
}

func (r *reader) disagree(topic string) {
	r.hesitate("The meaning of " + topic + " depends on whether this is " + r.in.String() + ".")
}

// follows reports whether the writer may be one of some dialects, and raises a
// doubt if it may also be another.
func (r *reader) follows(some dialects, topic string) bool {
	if r.in&some != 0 && !r.in.within(some) {
		r.disagree(topic)
	}
	return r.in&some != 0
}
