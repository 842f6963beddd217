package dialect

import (
	"regexp"
	"strings"

	"pgjury/internal/sqltext"
)

// matchTime makes a time of a formatted date that is compared with one.
func (r *reader) matchTime(e, other expr) {
	if e.kind == isoDate && other.kind.is(temporal) {
		r.replace(e.from, e.to, r.cast(e, "timestamp"))
	}
}

func (r *reader) order(_ *expr, left, right expr) {
	r.matchTime(left, right)
	r.matchTime(right, left)
}

func (r *reader) compare(e *expr, left, right expr) {
	r.order(e, left, right)
	if e.op == "==" {
		r.note(typo, sqlite)
		r.replace(left.to, right.from, "=")
	}
	if c := max(left.collation, right.collation); c != 0 {
		r.replace(left.from, left.to, r.folded(left, c))
		r.replace(right.from, right.to, r.folded(right, c))
	}
}

func (r *reader) nullSafeEqual(e *expr, left, right expr) {
	// Extensions such as pgvector have <=> for a distance.
	both := left.kind | right.kind
	_, quoted := r.constant(left)
	plain := left.kind.is(number|temporal|textual|boolean) && !quoted || right.kind.is(null|number)
	if both&exotic != 0 || !plain && (r.in&mysql == 0 || r.HasFunction("cosine_distance")) {
		e.kind = unknown
		return
	}
	r.foreign(mysql)
	r.replace(e.from, e.to, "("+r.operand(left)+" IS NOT DISTINCT FROM "+r.operand(right)+")")
	e.op = ""
}

// like leaves case alone for MySQL and T-SQL, where the column's collation decides.
func (r *reader) like(e *expr, left, right expr) {
	c := max(left.collation, right.collation)
	subject, op, pattern := r.uncollated(left), r.text(left.to, right.from), r.uncollated(right)
	ilike := "ILIKE"
	if r.is(left.to, "not") {
		ilike = "NOT ILIKE"
	}
	sameCase := r.is(left.from, "lower", "upper") && r.key(left.from) == r.key(right.from) && left.op+right.op == ""
	if c != 0 || r.in&sqlite != 0 && !sameCase && !left.kind.is(number|temporal) {
		if r.in&bigquery != 0 {
			r.disagree("LIKE")
		}
		if left.op != "" && left.collation == 0 {
			subject = "(" + subject + ")"
		}
		subject, op = subject+folding[max(c, nocase)], ilike
	}
	if r.in&tsql != 0 && strings.Contains(pattern, "[") {
		r.hesitate("In T-SQL a LIKE pattern can hold a [set] of characters.")
	}
	if r.in.within(sqlite|tsql) && !r.is(right.to, "escape") {
		pattern += " ESCAPE ''"
	}
	if r.in != postgres || c != 0 {
		r.replace(e.from, e.to, subject+" "+op+" "+pattern)
	}
	if r.is(right.to, "escape") && r.has(right.to+1, sqltext.String) {
		e.to = r.stringLiteral(right.to + 1).to
	}
}

// regexp ignores case, as MySQL's default collations do.
func (r *reader) regexp(e *expr, left, right expr) {
	r.foreign(mysql)
	op := " ~* "
	if r.is(left.to, "not") {
		op = " !~* "
	}
	r.checkPattern(right)
	r.replace(e.from, e.to, r.operand(left)+op+r.operand(right))
}

var foreignRegexp = regexp.MustCompile(`\\[bBpPQhRz]`)

func (r *reader) checkPattern(e expr) {
	if foreignRegexp.MatchString(r.textOf(e)) {
		r.hesitate("A regular expression has an escape that PostgreSQL reads differently.")
	}
}

// A collation is a foreign way to ignore case. It is translated by the
// comparison or sort that uses it, and otherwise left to fail.
type collation int

const (
	nocase          collation = iota + 1 // of ASCII letters
	caseInsensitive                      // but not of accents
)

// folding makes lower and ILIKE fold the same letters whatever the database's locale.
var folding = map[collation]string{nocase: ` COLLATE "C"`, caseInsensitive: ` COLLATE "und-x-icu"`}

func (r *reader) collate(e expr) expr {
	e.to += 2
	switch name := r.key(e.to - 1); {
	case name == "nocase":
		r.foreign(sqlite)
		e.collation = nocase
	case strings.HasSuffix(name, "_ci_as"):
		r.foreign(tsql)
		e.collation = caseInsensitive
	case name == "binary", strings.HasSuffix(name, "_bin"), strings.HasSuffix(name, "_bin2"):
		in := tsql
		if name == "binary" {
			in = sqlite
		} else if strings.HasPrefix(name, "utf8") {
			in = mysql
		}
		r.foreign(in)
		r.replace(e.to-1, e.to, `"C"`)
	}
	e.op = "collate"
	return e
}

func (r *reader) uncollated(e expr) string {
	if e.collation != 0 {
		e.to -= 2
	}
	return r.textOf(e)
}

func (r *reader) folded(e expr, c collation) string {
	return "lower((" + r.uncollated(e) + ")" + folding[c] + ")"
}
