package dialect

import (
	"slices"
	"strconv"
	"strings"

	"pgjury/internal/sqltext"
)

// A rule says what a call means in some dialects. For each dialect the first
// rule that fits is used.
type rule struct {
	// call is "name|other name(parameter, parameter)", with the parameters
	// below. A last one of "..." takes any further arguments.
	call string
	// in has postgres among them if Postgres accepts the call too. Then it is
	// no evidence, and is rewritten only in a statement known to be foreign.
	in dialects
	to rewrite
}

// A rewrite returns SQL that binds as tightly as a call, or "" if it has no exact one.
type rewrite func(*call) (string, kind)

var parameters = map[string]func(*reader, expr) bool{
	"_":        func(_ *reader, e expr) bool { return e.op != "list" },
	"clauses":  func(_ *reader, e expr) bool { return e.op == "list" }, // as in x FROM 2
	"positive": ofKind(positive),
	"whole":    ofKind(whole),
	"bigint":   ofKind(bigint),
	"fraction": ofKind(fractional),
	"float":    func(_ *reader, e expr) bool { return e.kind&float != 0 },
	"double":   ofKind(float),
	"number":   ofKind(number),
	"text":     ofKind(textual),
	"digits":   ofKind(digits),
	"bool":     ofKind(boolean),
	"date":     ofKind(date),
	"dated":    ofKind(temporal),
	"stamp":    ofKind(timestamp | instant),
	"instant":  ofKind(instant),
	"unknown":  func(_ *reader, e expr) bool { return e.kind&unknown != 0 },
	"time":     (*reader).isTime,
	"interval": func(_ *reader, e expr) bool { return e.unit != nil },
	"unit":     func(r *reader, e expr) bool { return r.unitOf(e) != nil },
	"string":   func(r *reader, e expr) bool { _, ok := r.constant(e); return ok },
	"$":        (*reader).isParameter,
	"max":      func(r *reader, e expr) bool { return r.is(e.from, "max") },
}

func ofKind(k kind) func(*reader, expr) bool {
	return func(_ *reader, e expr) bool { return e.kind.is(k) }
}

type indexedRule struct {
	rule
	parameters []func(*reader, expr) bool
	variadic   bool
}

var rules = map[string][]indexedRule{}

func init() {
	for _, r := range slices.Concat(functionRules, castRules, dateRules) {
		names, list, _ := strings.Cut(strings.TrimSuffix(r.call, ")"), "(")
		indexed := indexedRule{rule: r, variadic: strings.HasSuffix(list, "...")}
		for name := range strings.FieldsSeq(strings.NewReplacer(",", " ", "...", "").Replace(list)) {
			if parameters[name] == nil {
				panic("dialect: unknown parameter in " + r.call)
			}
			indexed.parameters = append(indexed.parameters, parameters[name])
		}
		for name := range strings.SplitSeq(names, "|") {
			rules[name] = append(rules[name], indexed)
		}
	}
}

func (r indexedRule) fits(c *call) bool {
	if n := len(r.parameters); len(c.args) < n || len(c.args) > n && !r.variadic {
		return false
	}
	for i, arg := range c.args {
		if arg.from >= arg.to || i < len(r.parameters) && !r.parameters[i](c.reader, arg) {
			return false
		}
	}
	return true
}

// translate rewrites the call as each candidate dialect means it, and raises a
// doubt if the results differ.
func (c *call) translate() (sql string, k kind) {
	var fitting []indexedRule
	for _, r := range rules[c.name] {
		if r.fits(c) {
			fitting = append(fitting, r)
		}
	}
	if len(fitting) == 0 {
		return "", 0
	}
	candidates := c.in &^ postgres
	if own := foreignIn(fitting); own != 0 {
		w := habit
		if slips[c.name] {
			w = slip
		}
		c.note(w, own)
		if candidates &= own; candidates == 0 {
			candidates = own
		}
	}
	first := true
	for d := range candidates.each {
		var s string
		var sk kind
		if i := slices.IndexFunc(fitting, func(r indexedRule) bool { return r.in&d != 0 }); i >= 0 {
			s, sk = fitting[i].to(c)
		}
		if first {
			sql, k, first = s, sk, false
		} else if s != sql {
			c.hesitate("The meaning of " + c.topic() + " depends on whether this is " + candidates.String() + ".")
		}
	}
	return sql, k
}

// foreignIn returns the dialects that have a call which Postgres rejects.
func foreignIn(fitting []indexedRule) (in dialects) {
	for _, r := range fitting {
		if r.in&postgres == 0 {
			in |= r.in
		}
	}
	return in
}

func (c *call) topic() string {
	if strings.HasPrefix(c.name, "as ") {
		return "CAST " + strings.ToUpper(c.name)
	}
	return strings.ToUpper(c.name)
}

// to is the rewrite that fills in a template: {1} is the first argument,
// {1:date} the same cast unless it is a date already, and {*} all of them.
// An aggregate's template has {distinct}, {order} and {over} for what it can keep.
func to(template string, k kind) rewrite {
	return func(c *call) (string, kind) { return c.fill(template, c.args...), k }
}

// same leaves a call alone, ahead of a broader rule.
func same(*call) (string, kind) { return "", 0 }

// unsure is for a call that Postgres would accept, perhaps with another meaning.
func unsure(c *call) (string, kind) {
	c.hesitate(c.topic() + " may have another meaning in PostgreSQL.")
	return "", 0
}

func (c *call) fill(template string, args ...expr) string {
	extras := [...][2]string{{"{distinct}", c.distinct}, {"{order}", c.order}, {"{over}", c.over}}
	for _, extra := range extras {
		if extra[1] != "" && !strings.Contains(template, extra[0]) {
			return ""
		}
	}
	var b strings.Builder
	for rest := template; ; {
		before, after, found := strings.Cut(rest, "{")
		if b.WriteString(before); !found {
			return b.String()
		}
		var hole string
		hole, rest, _ = strings.Cut(after, "}")
		delimited := (strings.HasSuffix(before, "(") || strings.HasSuffix(before, ", ")) && strings.IndexAny(rest, ",)") == 0
		text := c.hole(hole, args, delimited)
		if strings.Contains(text, "random()") && strings.Contains(rest, "{"+hole[:1]) || b.Len() > maxOutput {
			c.giveUp() // a repeated argument must have one value
			return ""
		}
		b.WriteString(text)
	}
}

func (c *call) hole(hole string, args []expr, delimited bool) string {
	name, typ, _ := strings.Cut(hole, ":")
	switch name {
	case "distinct":
		return c.distinct
	case "order":
		return c.order
	case "over":
		return c.over
	case "*":
		return c.text(args[0].from, args[len(args)-1].to)
	}
	n, _ := strconv.Atoi(name)
	e := args[n-1]
	if delimited && (typ == "" || !c.needsCast(e, typ)) {
		return c.textOf(e)
	}
	return c.cast(e, typ)
}

// satisfies are the kinds that need no cast to a type.
var satisfies = map[string]kind{
	"text": textual, "int": whole &^ bigint, "numeric": decimal, "float8": 0,
	"date": date, "timestamp": timestamp | instant,
}

func (r *reader) needsCast(e expr, typ string) bool {
	return typ != "" && !e.kind.is(satisfies[typ])
}

// cast returns e as an operand of a type, or of its own if typ is "".
func (r *reader) cast(e expr, typ string) string {
	if (typ == "date" || typ == "timestamp") && e.kind.is(whole) && r.in == tsql {
		return "(" + typ + " '1900-01-01' + " + r.operand(e) + " * INTERVAL '1 day')::" + typ // day numbers
	}
	if typ == "date" || typ == "timestamp" {
		r.checkZone(e)
	}
	switch {
	case typ == "text" && e.kind == boolean && r.in.within(mysql|sqlite|tsql):
		return r.operand(e) + "::int::text"
	case typ != "" && e.op == "sign" && r.isParameter(e):
		return "(" + r.textOf(e) + "::" + typ + ")" // the sign needs the type
	case r.needsCast(e, typ):
		return r.operand(e) + "::" + typ
	}
	return r.operand(e)
}

func literal(s string) string { return sqltext.QuoteLiteral(s) }
