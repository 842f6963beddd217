package sqltext

import (
	"regexp"
	"slices"
	"strings"
)

// LooksLikeRead reports whether sql, which need not parse, is one statement
// that sets out only to read.
func LooksLikeRead(sql string) bool {
	ts := Lex(sql).Trim()
	first := slices.IndexFunc(ts, func(t Token) bool { return t.Text != "(" })
	if first < 0 || !ts.Terminated() || checkEncoding(sql) != nil {
		return false
	}
	for i := range ts {
		if ts.Is(i, ";") || ts.writesAt(i) || ts.Is(i, "into") && !ts.Is(i-1, ".", "as") {
			return false
		}
	}
	return ts[first].Kind == Word && BeginsRead([]byte(ts[first].Text))
}

// BeginsRead reports whether a statement with this first word, which may be misspelt, sets out to read.
func BeginsRead(verb []byte) bool {
	var lower [len("select") + 1]byte // on the stack, since every relayed statement comes by here
	if len(verb) > len(lower) {
		return false
	}
	for i, c := range verb {
		lower[i] = c | 0x20
	}
	key := string(lower[:len(verb)])
	return key == "with" || key == "values" || key == "table" || oneSlipFrom(key, "select")
}

// BeginsChange reports whether a statement with this first word changes rows.
func BeginsChange(verb []byte) bool {
	return slices.ContainsFunc([]string{"insert", "update", "delete", "merge"}, func(w string) bool { return strings.EqualFold(string(verb), w) })
}

// writesAt reports whether token i begins a write or a row lock.
func (ts Tokens) writesAt(i int) bool {
	switch ts[i].Key() {
	case "insert", "update", "delete", "merge", "truncate", "create", "alter", "drop", "grant", "revoke":
		// Most of these can also name a column, and some a MySQL function.
		return !ts.Is(i-1, ".", ",", "as", "select", "where", "and", "or") && !ts.Is(i+1, "(", ")", ",", "=")
	case "for":
		return ts.Is(i+1, "update", "share") || ts.Is(i+1, "no", "key") && ts.Is(i+2, "key", "share")
	case "lock":
		return ts.Is(i+1, "in") && ts.Is(i+2, "share")
	case "updlock", "xlock", "holdlock":
		return true
	}
	return false
}

// oneSlipFrom allows one letter added, dropped or changed, or two swapped.
func oneSlipFrom(a, b string) bool {
	for a != "" && b != "" && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	if a == "" || b == "" {
		return len(a)+len(b) <= 1
	}
	swapped := len(a) > 1 && len(b) > 1 && a[0] == b[1] && a[1] == b[0] && a[2:] == b[2:]
	return swapped || a[1:] == b || a == b[1:] || a[1:] == b[1:]
}

const (
	constant = `(\d+|'|null|true|false)( :: \w+)?`
	alias    = `( as \S+)?`
	relation = ` (from|join) (\S+ \. )?`

	selectConstants = `^ select ` + constant + alias + `( , ` + constant + alias + `)* `
)

var onlyConstants = regexp.MustCompile(selectConstants + `$`)

// OnlyConstants reports whether sql selects constants from no table.
func OnlyConstants(sql string) bool { return onlyConstants.MatchString(Lex(sql).Trim().outline()) }

// probes match a statement's outline.
var probes = []*regexp.Regexp{
	regexp.MustCompile(`^ \S+( \$\d+| ` + constant + `)? $`), // selct 1, sent to get a syntax error
	regexp.MustCompile(selectConstants + `from `),
	regexp.MustCompile(` (where|and) (\( )*false (\) )*($|and |limit |order |group )`), // a filter that nothing passes
	regexp.MustCompile(` (limit|top|fetch first|fetch next) 0 ($|[^,])`),               // no rows wanted
	regexp.MustCompile(`^ select (\* from )?(\S+ \. )?\S+ \( \)` + alias + ` $`),       // is this function here?
	regexp.MustCompile(` (:: |as |to_|pg_catalog \. )reg(class|type|proc|procedure|namespace|role|oper|operator|collation) `),
	regexp.MustCompile(` (from|join|,) (pg_catalog|information_schema) \. |` + relation + `pg_`),
	regexp.MustCompile(relation + `\S*(migration|databasechangelog|(db|schema|alembic)_version|schema_history|sequelizemeta|mdl_config)`),
}

// IsProbe reports whether sql is of a kind that tools send to learn from the
// error whether something exists. Such a statement must be left to fail.
func IsProbe(sql string) bool {
	outline := Lex(sql).Trim().outline()
	return slices.ContainsFunc(probes, func(p *regexp.Regexp) bool { return p.MatchString(outline) })
}

// outline has a space around each token, names in lower case and unquoted, a
// lone quote for each string, and false for a comparison such as 1=0.
func (ts Tokens) outline() string {
	var b strings.Builder
	for i := 0; i < len(ts); i++ {
		text := ts[i].Key()
		switch {
		case ts[i].Kind == String:
			text = "'"
		case ts[i].Kind == QuotedName:
			text = strings.ToLower(strings.ReplaceAll(ts[i].Value(), " ", "_"))
		case ts.neverTrueAt(i):
			text, i = "false", i+2
		}
		b.WriteString(" " + text)
	}
	return b.String() + " "
}

func (ts Tokens) neverTrueAt(i int) bool {
	if i+2 >= len(ts) || ts[i].Kind != Number || ts[i+2].Kind != Number {
		return false
	}
	a, b := ts[i].Text, ts[i+2].Text
	return ts.Is(i+1, "=") && a != b || ts.Is(i+1, "<>", "!=", "<", ">") && a == b ||
		ts.Is(i+1, "<") && b == "0" || ts.Is(i+1, ">") && a == "0"
}
