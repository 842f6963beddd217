package dialect

import (
	"regexp"
	"strings"

	"pgjury/internal/sqltext"
)

// An operator rewrites e, which is left and right with the operator between, and sets its kind.
type operator func(r *reader, e *expr, left, right expr)

var operators = map[string]operator{
	"+": (*reader).sum, "-": (*reader).sum, "*": (*reader).product, "%": (*reader).remainder,
	"/": (*reader).quotient, "div": (*reader).wholeQuotient, "mod": (*reader).remainder,
	"=": (*reader).compare, "==": (*reader).compare, "<>": (*reader).compare, "!=": (*reader).compare,
	"<=>": (*reader).nullSafeEqual, "like": (*reader).like, "regexp": (*reader).regexp, "rlike": (*reader).regexp,
	"||": (*reader).pipes, "^": (*reader).caret,
}

func (r *reader) product(e *expr, left, right expr) {
	left, right = r.numeric(left), r.numeric(right)
	switch {
	case e.op == "+" && left.kind.is(natural|positive) && right.kind.is(positive):
		e.kind = positive
	case (left.kind | right.kind).is(number | unknown):
		e.kind = asAll.resolve([]expr{left, right})
	}
}

// numeric makes a number of what MySQL and SQLite take for one in arithmetic.
func (r *reader) numeric(e expr) expr {
	if e.kind.is(digits|boolean) && r.in&(mysql|sqlite) != 0 {
		cast := "::bigint"
		if e.kind == boolean {
			cast = "::int"
		}
		r.replace(e.from, e.to, r.operand(e)+cast)
		e.kind, e.op = integer, ""
	}
	return e
}

func (r *reader) sum(e *expr, left, right expr) {
	switch {
	case right.kind.is(interval):
		if _, ok := r.constant(left); ok && right.unit != nil && r.in != postgres {
			r.replace(left.from, left.to, r.cast(left, "timestamp"))
		}
		if e.kind = timestamp | left.kind&instant; !left.kind.is(temporal) {
			e.kind = unknown
		}
	case e.op == "+" && r.joinsText(left, right):
		if e.kind = text; r.in == tsql || r.isWording(left) || r.isWording(right) || r.edits[left.from].to == left.to && left.op == "+" {
			r.replace(e.from, e.to, r.textOf(left)+" || "+r.textOf(right))
		}
	case left.kind.is(timestamp|instant) && right.kind.is(number) && r.in == tsql:
		r.replace(right.from, right.to, r.operand(right)+" * INTERVAL '1 day'")
		e.kind = left.kind
	case left.kind.is(temporal):
		if r.in&(mysql|sqlite) != 0 {
			r.hesitate("MySQL and SQLite do not count days when they add or subtract dates.")
		}
	default:
		r.product(e, left, right)
	}
}

// joinsText reports whether + may be T-SQL's. Between two text columns it may
// also be the sum that MySQL and SQLite make of them.
func (r *reader) joinsText(left, right expr) bool {
	worded := r.isWording(left) || r.isWording(right)
	if both := left.kind | right.kind; !both.is(textual) {
		return worded && r.in == tsql && both.is(textual|unknown)
	}
	if worded {
		r.foreign(tsql)
	}
	return worded || r.in == tsql || r.in == postgres
}

// isWording reports whether e is a string that no dialect would do sums with.
func (r *reader) isWording(e expr) bool {
	s, ok := r.constant(e)
	return ok && r.has(e.from, sqltext.String) && !strings.ContainsAny(s, "0123456789")
}

func (r *reader) quotient(e *expr, left, right expr) {
	left, right = r.numeric(left), r.numeric(right)
	r.guardZero(right)
	switch {
	case left.kind.is(fractional) || right.kind.is(fractional):
		e.kind = unify(left.kind, right.kind)
	case r.follows(mysql|bigquery, "dividing integers"):
		r.replace(left.from, left.to, r.textOf(left)+" * 1.0")
		e.kind = fractional
	case r.in != postgres:
		r.product(e, left, right)
	}
}

// guardZero makes dividing by zero give NULL where every candidate does so.
// Otherwise it stays an error, which misleads nobody.
func (r *reader) guardZero(divisor expr) {
	constant := r.has(divisor.from, sqltext.Number) && divisor.to == divisor.from+1 && strings.Trim(r.key(divisor.from), "0.") != ""
	if r.in.within(mysql|sqlite) && !constant && !r.is(divisor.from, "nullif") {
		r.replace(divisor.from, divisor.to, "nullif("+r.textOf(divisor)+", 0)")
	}
}

func (r *reader) wholeQuotient(e *expr, left, right expr) {
	r.foreign(mysql)
	r.replace(e.from, e.to, "div("+r.cast(left, "numeric")+", nullif("+r.cast(right, "numeric")+", 0))::bigint")
	e.kind, e.op = bigint, ""
}

func (r *reader) remainder(e *expr, left, right expr) {
	if e.op == "mod" {
		r.foreign(mysql)
		r.replace(left.to, right.from, "%")
	}
	left, right = r.numeric(left), r.numeric(right)
	if (left.kind|right.kind)&fractional != 0 && r.in&sqlite != 0 {
		r.hesitate("SQLite drops fractions before it takes a remainder.")
	}
	r.guardZero(right)
	r.product(e, left, right)
}

func (r *reader) caret(*expr, expr, expr) {
	if r.in != postgres {
		r.hesitate("In PostgreSQL ^ is a power, not an exclusive or.")
	}
}

func (r *reader) pipes(e *expr, left, right expr) {
	if (left.kind|right.kind)&textual != 0 {
		r.native(sqlite | bigquery)
		e.kind = text
	}
	arithmetic := func(e expr) bool { return bindings[e.op] >= bindsSum }
	if r.in&mysql != 0 || r.in != postgres && (arithmetic(left) || arithmetic(right)) {
		r.hesitate("In PostgreSQL || joins text, and binds less tightly than arithmetic.")
	}
}

func (r *reader) compare(e *expr, left, right expr) {
	if e.op == "==" {
		r.foreign(sqlite)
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
	plain := left.kind.is(number|temporal|textual|boolean) || right.kind.is(null|number)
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
	ilike := strings.Replace(strings.ToUpper(op), "LIKE", "ILIKE", 1)
	sameCase := r.is(left.from, "lower", "upper") && r.key(left.from) == r.key(right.from) && left.op+right.op == ""
	switch {
	case c == caseInsensitive:
		op = ilike
	case (r.in&sqlite != 0 || c == nocase) && !sameCase:
		if r.in&bigquery != 0 {
			r.disagree("LIKE")
		}
		if left.op != "" && left.collation == 0 {
			subject = "(" + subject + ")"
		}
		subject, op = subject+` COLLATE "C"`, ilike // folds ASCII only, as SQLite does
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
	if c == nocase {
		return "lower((" + r.uncollated(e) + `) COLLATE "C")`
	}
	return "lower(" + r.uncollated(e) + ")"
}
