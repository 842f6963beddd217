package dialect

import (
	"strings"

	"pgjury/internal/sqltext"
)

// An alias is a name that a select list gives.
type alias struct {
	kind  kind
	exact string // its spelling, if it was in foreign quotes
}

func (r *reader) isName(i int) bool {
	return r.has(i, sqltext.QuotedName) || r.has(i, sqltext.Word) && !reserved[r.key(i)]
}

// unquote returns the name at i, and the dialects that quote it so if Postgres does not.
func (r *reader) unquote(i int) (string, dialects) {
	s := r.key(i)
	if !r.has(i, sqltext.QuotedName) && !r.has(i, sqltext.String) {
		return s, 0
	}
	end := s[len(s)-1:]
	name := strings.ReplaceAll(s[1:len(s)-1], end+end, end)
	switch s[0] {
	case '`':
		return name, mysql | sqlite | bigquery
	case '[':
		return name, tsql | sqlite
	case '\'':
		return name, mysql | sqlite | tsql
	}
	return name, 0
}

func quoteName(name string) string {
	plain := name != "" && !reserved[name] && !isDigit(name[0]) &&
		strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789_") == ""
	if plain {
		return name
	}
	return `"` + strings.ReplaceAll(name, `"`, `""`) + `"`
}

// spell finds what Postgres calls a name whose case did not matter.
func (r *reader) spell(name string) string {
	folded := strings.ToLower(name)
	if r.HasName(name) {
		return name
	}
	if a, _ := r.alias(folded); a.exact != "" && !r.HasName(folded) {
		return a.exact
	}
	return folded
}

func (r *reader) alias(folded string) (alias, bool) {
	if a, ok := r.aliases[folded]; ok {
		return a, true
	}
	a, ok := r.earlier[folded]
	return a, ok
}

// name rewrites the name at i, and returns it as the catalog has it.
func (r *reader) name(i int) string {
	name, quotedIn := r.unquote(i)
	if quotedIn == 0 || !r.has(i, sqltext.QuotedName) {
		return name
	}
	r.foreign(quotedIn)
	name = r.spell(name)
	r.replace(i, i+1, quoteName(name))
	return name
}

// label reads the alias at i of a value in a select list. The client sees its case.
func (r *reader) label(i int, k kind) (folded string, a alias) {
	name, quotedIn := r.unquote(i)
	folded = strings.ToLower(name)
	a = r.aliases[folded]
	a.kind |= k
	if quotedIn != 0 {
		w := habit
		if r.has(i, sqltext.String) {
			w = slip
		}
		r.note(w, quotedIn)
		r.replace(i, i+1, quoteName(name))
		a.exact = name
	}
	r.aliases[folded] = a
	return folded, a
}

// path reads a dotted name.
func (r *reader) path(from int) (parts []string, to int) {
	for to = from; ; to += 2 {
		parts = append(parts, r.name(to))
		if r.is(to+1, "..") {
			parts = append(parts, "dbo")
		}
		if !r.is(to+1, ".", "..") || !r.has(to+2, sqltext.Word) && !r.has(to+2, sqltext.QuotedName) && !r.is(to+2, "*") {
			return parts, to + 1
		}
	}
}

// qualifiers returns the dialects that put these names before a table's.
func (r *reader) qualifiers(names []string) dialects {
	if len(names) == 0 || len(names) > 2 || r.HasSchema(names[len(names)-1]) {
		return 0
	}
	last, alone := strings.ToLower(names[len(names)-1]), len(names) == 1
	switch database := strings.ToLower(r.Database); {
	case last == "dbo" && (alone || strings.ToLower(names[0]) == database):
		return tsql
	case last == database && alone:
		return mysql | bigquery
	case last == database:
		return bigquery // project.dataset
	case last == "main" && alone:
		return sqlite
	}
	return 0
}

// dropPrefix notes that a prefix of these dialects goes. Only SQLite's could as
// well be the name of a schema that is missing.
func (r *reader) dropPrefix(in dialects) {
	if in != sqlite {
		r.foreign(in)
		return
	}
	if r.note(slip, in); r.in != sqlite {
		r.hesitate("There is no schema main, and a table of the same name elsewhere may hold other rows.")
	}
}

func (r *reader) column(from int) expr {
	parts, to := r.path(from)
	n := len(parts)
	if in := r.qualifiers(parts[:max(0, n-2)]); in != 0 {
		r.dropPrefix(in)
		r.replace(from, to, r.text(to-3, to))
	}
	name := parts[n-1]
	k := kindOfType(r.TypeOf(name))
	if a, ok := r.alias(strings.ToLower(name)); ok {
		if k == unknown && !r.HasName(name) {
			k = 0
		}
		k |= a.kind
	}
	return expr{from: from, to: to, kind: k}
}

// table reads a table's name and returns the token after it.
func (r *reader) table(from int) int {
	parts, to := r.path(from)
	name := r.text(to-1, to)
	if whole, _ := r.unquote(from); len(parts) == 1 && r.key(from)[0] == '`' && !r.HasName(whole) {
		if parts = strings.Split(whole, "."); len(parts) > 1 {
			name = quoteName(r.spell(parts[len(parts)-1]))
			if schema := strings.ToLower(parts[0]); len(parts) == 2 && r.HasSchema(schema) {
				r.replace(from, to, quoteName(schema)+"."+name)
			}
			r.foreign(bigquery)
		}
	}
	last := len(parts) - 1
	if in := r.qualifiers(parts[:last]); in != 0 && !r.is(to, "(") {
		r.dropPrefix(in)
		r.replace(from, to, name)
		if r.ctes[strings.ToLower(parts[last])] {
			r.hesitate("Without its prefix, a table has the name of a WITH query.")
		}
	}
	return to
}

// escapes are those that MySQL and BigQuery share. \% and \_ are for LIKE to read.
var escapes = map[byte]string{'\\': `\`, 'n': "\n", 'r': "\r", 't': "\t", '"': `"`, '%': `\%`, '_': `\_`}

func (r *reader) stringLiteral(i int) expr {
	e := expr{from: i, to: i + 1, kind: text}
	s := r.key(i)
	switch s[0] | 0x20 {
	case 'e', 'u', '$':
		r.native(0)
	case 'b', 'x':
		e.kind = exotic
	case 'n':
		// Postgres reads N'' as char(n), which loses trailing spaces.
		if r.native(mysql | tsql); r.in != postgres {
			s = s[1:]
			r.replace(i, i+1, s)
		}
	}
	if r.in != postgres {
		r.checkZone(e)
	}
	if s[0] == '\'' && strings.Contains(s, `\`) && r.follows(mysql|bigquery, "a backslash") {
		if value, ok := unescape(strings.ReplaceAll(s[1:len(s)-1], "''", "'")); ok {
			r.replace(i, i+1, sqltext.QuoteLiteral(value))
		} else {
			r.hesitate("A string has a backslash that PostgreSQL reads differently.")
		}
	}
	return e
}

func unescape(s string) (string, bool) {
	var b strings.Builder
	for {
		before, after, found := strings.Cut(s, `\`)
		if b.WriteString(before); !found {
			return b.String(), true
		}
		if after == "" || escapes[after[0]] == "" {
			return "", false
		}
		b.WriteString(escapes[after[0]])
		s = after[1:]
	}
}

// constant returns the text of a string, which other dialects also put in double quotes.
func (r *reader) constant(e expr) (string, bool) {
	if e.to != e.from+1 {
		return "", false
	}
	s := strings.TrimLeft(r.key(e.from), "nN")
	if s == "" || s[0] != '\'' && s[0] != '"' || strings.Contains(s, `\`) {
		return "", false
	}
	value := strings.ReplaceAll(s[1:len(s)-1], s[:1]+s[:1], s[:1])
	return value, s[0] == '\'' || !r.HasName(value)
}
