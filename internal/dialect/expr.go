package dialect

import (
	"strings"

	"pgjury/internal/sqltext"
)

// An expr is a range of tokens that has a value.
type expr struct {
	from, to  int
	kind      kind
	op        string    // the outermost operator; "" if it binds as tightly as a name
	collation collation // a foreign one that ends it, still to be translated
	unit      *unit     // of an interval
}

func (r *reader) textOf(e expr) string { return r.text(e.from, e.to) }

// operand is the text of e, fit to stand beside any operator.
func (r *reader) operand(e expr) string {
	if e.op == "" {
		return r.textOf(e)
	}
	return "(" + r.textOf(e) + ")"
}

// isParameter reports whether e is $n, with or without a sign.
func (r *reader) isParameter(e expr) bool {
	return (e.to == e.from+1 || e.to == e.from+2 && e.op == "sign") && isParameter(r.tokens[e.to-1])
}

// How tightly operators bind, as in Postgres.
const (
	bindsOr = iota + 1
	bindsAnd
	bindsNot
	bindsComparison
	bindsLike
	bindsOther
	bindsSum
	bindsProduct
	bindsPower
	bindsSign
)

var bindings = map[string]int{
	"or": bindsOr, "and": bindsAnd, "is": bindsComparison,
	"=": bindsComparison, "==": bindsComparison, "<=>": bindsComparison, "<>": bindsComparison, "!=": bindsComparison,
	"<": bindsComparison, "<=": bindsComparison, ">": bindsComparison, ">=": bindsComparison,
	"like": bindsLike, "ilike": bindsLike, "regexp": bindsLike, "rlike": bindsLike, "in": bindsLike, "between": bindsLike,
	"+": bindsSum, "-": bindsSum, "^": bindsPower,
	"*": bindsProduct, "/": bindsProduct, "%": bindsProduct, "div": bindsProduct, "mod": bindsProduct,
}

var (
	valueWords    = wordSet("case not null true false current_date current_time current_timestamp localtimestamp array")
	functionWords = wordSet("cast left right isnull any all some")
)

func (r *reader) startsValue(i int) bool {
	if r.has(i, sqltext.Symbol) {
		return r.is(i, "(", "[", "-", "+", "*") || isParameter(r.tokens[i])
	}
	key := r.key(i)
	return key != "" && (!reserved[key] || valueWords[key] || functionWords[key] && r.is(i+1, "("))
}

// infix returns the operator at i, which may take several words, and where its right side starts.
func (r *reader) infix(i int) (op string, binds, next int) {
	if r.is(i, "not") && bindings[r.key(i+1)] == bindsLike {
		i++
	}
	op, next = r.key(i), i+1
	binds = bindings[op]
	if binds == 0 && r.has(i, sqltext.Symbol) && strings.ContainsAny(op, "<>=~!@#^&|?") {
		binds = bindsOther
	}
	if op == "is" && r.is(next, "not") {
		next++
	}
	if op == "is" && r.is(next, "distinct") && r.is(next+1, "from") {
		next += 2
	}
	if binds == 0 || !r.startsValue(next) {
		return "", 0, i
	}
	r.noteNative(i)
	return op, binds, next
}

// expression reads a value with the operators that bind tighter than above.
func (r *reader) expression(i, above int) expr {
	if r.depth++; r.depth > maxDepth {
		r.giveUp()
	}
	defer func() { r.depth-- }()
	if r.exhausted() {
		return expr{from: i, to: i + 1, kind: unknown}
	}
	left := r.prefixed(i)
	for !r.exhausted() && !r.is(left.to-1, "*") {
		op, binds, next := r.infix(left.to)
		if binds <= above {
			break
		}
		right := r.expression(next, binds)
		if op == "between" && r.is(right.to, "and") && r.startsValue(right.to+1) {
			r.matchTime(right, left)
			right = r.expression(right.to+1, binds)
		}
		e := expr{from: i, to: right.to, kind: unknown, op: op}
		if binds <= bindsLike {
			e.kind = boolean
		}
		if translate := operators[op]; translate != nil {
			translate(r, &e, left, right)
		}
		left = e
	}
	return left
}

func (r *reader) prefixed(i int) expr {
	if !r.is(i, "not", "-", "+") || !r.startsValue(i+1) {
		return r.suffixed(r.primary(i))
	}
	if r.is(i, "not") {
		return expr{from: i, to: r.expression(i+1, bindsNot).to, kind: boolean, op: "not"}
	}
	e := r.expression(i+1, bindsSign)
	return expr{from: i, to: e.to, kind: asFirst.resolve([]expr{e}), op: "sign"}
}

func (r *reader) suffixed(e expr) expr {
	for {
		switch i := e.to; {
		case r.is(i, "::") && r.has(i+1, sqltext.Word):
			r.noteNative(i)
			e.kind, e.to = kindOfType(r.key(i+1)), i+2
			if r.is(e.to, "precision", "varying") {
				e.to++
			}
			if r.is(e.to, "(") {
				e.to = r.skip(e.to)
			}
		case r.is(i, "["):
			r.clauses(i+1, r.closer[i])
			if r.in != postgres {
				r.hesitate("PostgreSQL counts the elements of an array from one.")
			}
			e.kind, e.to = unknown, r.skip(i)
		case r.is(i, "collate") && (r.has(i+1, sqltext.Word) || r.has(i+1, sqltext.QuotedName)):
			e = r.collate(e)
		case r.is(i, "at") && r.is(i+1, "time") && r.is(i+2, "zone") && r.startsValue(i+3):
			if r.in != postgres {
				r.hesitate("AT TIME ZONE has another meaning in PostgreSQL.")
			}
			e = expr{from: e.from, to: r.expression(i+3, bindsSign).to, kind: timestamp | instant, op: "at"}
		default:
			return e
		}
	}
}

func (r *reader) primary(i int) expr {
	e := expr{from: i, to: r.skip(i), kind: unknown}
	key := r.key(i)
	switch {
	case key == "(" || key == "[":
		e.kind = r.clauses(i+1, r.closer[i]).kind
	case r.has(i, sqltext.Number):
		e.kind = kindOfNumber(key)
	case r.has(i, sqltext.String):
		return r.stringLiteral(i)
	case r.has(i, sqltext.Symbol):
	case key == "r" && strings.HasPrefix(r.sql[r.tokens[i].End():], "'"): // a raw string
		r.foreign(bigquery)
		r.replace(i, i+2, literal(r.tokens[i+1].Value()))
		e.kind, e.to = text, i+2
	case key == "case":
		return r.caseExpression(i)
	case key == "interval" && r.startsInterval(i):
		return r.interval(i)
	case r.has(i, sqltext.Word) && r.is(i+1, "("):
		return r.call(i)
	case r.has(i+1, sqltext.String) && (key == "datetime" || typeKinds[key] != 0):
		if r.in != postgres {
			r.checkZone(expr{from: i + 1, to: i + 2})
		}
		if e.kind, e.to = kindOfType(key), i+2; key == "datetime" {
			r.foreign(bigquery)
			r.replace(i, i+1, "timestamp")
			e.kind = timestamp
		}
	case reserved[key]:
		r.noteNative(i)
		e.kind = max(unknown, constantKinds[key])
	default:
		if e = r.column(i); r.is(e.to, "(") { // schema.function()
			r.clauses(e.to+1, r.closer[e.to])
			e.kind, e.to = unknown, r.callEnd(r.skip(e.to))
		}
	}
	return e
}

func kindOfNumber(s string) kind {
	switch {
	case allDigits(s) && strings.Trim(s, "0") != "":
		return positive
	case allDigits(s):
		return natural
	case strings.ContainsAny(s, "xX"):
		return unknown
	}
	return decimal
}

func (r *reader) caseExpression(from int) expr {
	e := expr{from: from, to: from + 1}
	for r.is(e.to, "when", "then", "else") || r.startsValue(e.to) {
		if !r.startsValue(e.to) {
			e.to++
			continue
		}
		part := r.expression(e.to, 0)
		if r.is(e.to-1, "then", "else") {
			e.kind = unify(e.kind, part.kind)
		}
		e.to = part.to
	}
	if !r.is(e.to, "end") {
		r.giveUp() // its extent is unclear, and so is that of every operand around it
		return e
	}
	e.to++
	e.kind = max(unknown, e.kind)
	return e
}
