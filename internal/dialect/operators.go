package dialect

import (
	"errors"
	"strconv"
	"strings"

	"pgjury/internal/sqltext"
)

// An operator rewrites e, which is left and right with the operator between, and sets its kind.
type operator func(r *reader, e *expr, left, right expr)

var operators = map[string]operator{
	"+": (*reader).sum, "-": (*reader).sum, "*": (*reader).product, "%": (*reader).remainder,
	"/": (*reader).quotient, "div": (*reader).wholeQuotient, "mod": (*reader).remainder,
	"=": (*reader).compare, "==": (*reader).compare, "<>": (*reader).compare, "!=": (*reader).compare,
	"<": (*reader).order, "<=": (*reader).order, ">": (*reader).order, ">=": (*reader).order, "between": (*reader).order,
	"<=>": (*reader).nullSafeEqual, "like": (*reader).like, "regexp": (*reader).regexp, "rlike": (*reader).regexp,
	"||": (*reader).pipes, "^": (*reader).lookalike, "#": (*reader).lookalike,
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
		r.addInterval(e, left, right)
	case e.op == "+" && r.joinsText(left, right):
		if e.kind = text; r.in == tsql || r.isWording(left) || r.isWording(right) {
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

func (r *reader) addInterval(e *expr, left, right expr) {
	if left.kind.is(temporal) {
		e.kind = max(timestamp, left.kind&instant)
	}
	if right.unit == nil || r.in == postgres {
		return
	}
	staysDate := r.in == mysql && r.isDate(left) && right.unit.wholeDays()
	if _, ok := r.constant(left); ok || left.kind == isoDate {
		r.replace(left.from, left.to, r.cast(left, "timestamp"))
		e.kind = timestamp
	}
	if staysDate {
		r.replace(e.from, e.to, r.cast(*e, "date"))
		e.kind, e.op = date, ""
	}
}

// joinsText reports whether + may be T-SQL's. Between two text columns it may
// also be the sum that MySQL and SQLite make of them.
func (r *reader) joinsText(left, right expr) bool {
	worded := r.isWording(left) || r.isWording(right)
	if both := left.kind | right.kind; !both.is(textual | null) {
		return worded && r.in == tsql && both.is(textual|unknown)
	}
	if worded {
		r.note(slip, tsql)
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
	case (r.beyondInt(left) || r.beyondInt(right)) && r.follows(tsql, "dividing integers"),
		r.follows(mysql|bigquery, "dividing integers"):
		r.replace(left.from, left.to, r.textOf(left)+" * 1.0")
		if e.kind = fractional; (left.kind | right.kind).is(whole) {
			e.kind = decimal
		}
	case r.in != postgres:
		r.product(e, left, right)
	}
}

// beyondInt reports whether e is a whole number that T-SQL takes for a decimal.
func (r *reader) beyondInt(e expr) bool {
	_, err := strconv.ParseInt(r.key(e.from), 10, 32)
	return e.to == e.from+1 && errors.Is(err, strconv.ErrRange)
}

// guardZero makes dividing by zero give NULL where every candidate does so.
// Otherwise it stays an error, which misleads nobody.
func (r *reader) guardZero(divisor expr) {
	constant := r.has(divisor.from, sqltext.Number) && divisor.to == divisor.from+1 && strings.Trim(r.key(divisor.from), "0.") != ""
	// Beside the 0, a parameter would be taken for an integer.
	if r.in.within(mysql|sqlite) && !constant && !r.is(divisor.from, "nullif") && !r.isParameter(divisor) {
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

func (r *reader) lookalike(e *expr, _, _ expr) {
	if r.in != postgres {
		r.hesitate(e.op + " has another meaning in PostgreSQL.")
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
