package dialect

import (
	"strings"

	"pgjury/internal/sqltext"
)

// A call is a function with its arguments, which are already translated.
// A cast is a call of "as type", and EXTRACT one of "extract unit".
type call struct {
	*reader
	name      string
	args      []expr
	distinct  string // "DISTINCT " or ""
	order     string // " ORDER BY …" or ""
	over      string // " OVER (…)" and the like, or ""
	separator string
	original  string // what to write if no rule applies, if not the text as it stands
}

// nativeFunctions are those of Postgres that not all other dialects have.
var nativeFunctions = map[string]dialects{
	"now": mysql, "string_agg": others &^ mysql, "array_agg": bigquery,
	"random": sqlite, "unnest": bigquery, "strpos": bigquery, "initcap": bigquery, "generate_series": sqlite | tsql,
	"to_char": 0, "to_date": 0, "to_timestamp": 0, "date_part": 0, "age": 0, "make_date": 0, "make_interval": 0,
	"split_part": 0, "btrim": 0, "string_to_array": 0, "cardinality": 0, "bool_and": 0, "bool_or": 0,
	"to_jsonb": 0, "row_to_json": 0, "json_agg": 0, "json_build_object": 0, "to_tsvector": 0,
	"extract epoch": 0, "extract dow": 0, "extract isodow": 0, "extract doy": 0,
	"as json": mysql, "as jsonb": 0, "as uuid": 0, "as timestamptz": 0,
}

// slips are the foreign calls that a Postgres user also arrives at, by guessing
// a name or forgetting an argument.
var slips = map[string]bool{
	"len": true, "max": true, "min": true, "sum": true, "avg": true, "string_agg": true, "date_add": true,
	"current_date": true, "current_timestamp": true, "as double": true, "as string": true, "as datetime": true,
}

func (r *reader) call(from int) expr {
	c := &call{reader: r, name: r.key(from)}
	open, end := from+1, r.closer[from+1]
	k := resultKinds[c.name]
	switch {
	case c.name == "cast":
		k = c.readCast(open+1, end)
	case c.name == "convert" && !r.HasFunction(c.name) && c.isConvert(open+1, end):
		k = c.readConvert(open+1, end)
	case c.name == "extract" && r.is(open+2, "from"):
		r.native(mysql | bigquery)
		c.name, c.args, k = "extract "+r.key(open+1), []expr{r.clauses(open+3, end)}, decimal
	default:
		c.readArguments(open+1, end)
	}
	if in, ok := nativeFunctions[c.name]; ok {
		r.native(in)
	} else if strings.HasPrefix(c.name, "jsonb_") {
		r.native(0)
	}
	e := expr{from: from, to: r.callEnd(end + 1), kind: k.resolve(c.args)}
	if c.name == "string_agg" && r.is(end+1, "within") && e.to > end+3 && e.to == r.skip(end+3) {
		r.foreign(tsql)
		c.order = " " + r.text(end+4, e.to-1)
	} else if e.to > end+1 {
		c.over = " " + r.text(end+1, e.to)
	}
	c.refine(&e)
	if len(rules[c.name]) > 0 && !r.HasFunction(c.name) {
		if sql, k := c.translate(); sql != "" {
			c.original, e.kind = sql, k.resolve(c.args)
		}
	}
	if c.original != "" {
		r.replace(from, e.to, c.original)
	}
	return e
}

// refine draws what a table cannot from a function that Postgres has.
func (c *call) refine(e *expr) {
	if len(c.args) == 0 {
		return
	}
	switch first := c.args[0]; {
	case c.name == "avg" && first.kind.is(number):
		e.kind = unify(first.kind, decimal)
	case c.name == "avg":
		e.kind = fractional
	case c.name == "sum" && first.kind.is(whole):
		e.kind = bigint
	case c.name == "date_trunc" && c.has(first.from, sqltext.String) && !c.isTime(first):
		c.native(0)
	}
}

// callEnd reads what may follow a function's brackets.
func (r *reader) callEnd(i int) int {
	for {
		switch {
		case r.is(i, "within") && r.is(i+1, "group") && r.is(i+2, "("):
			i += 2
		case r.is(i, "filter") && r.is(i+1, "("):
			r.native(sqlite)
			i++
		case r.is(i, "over") && r.is(i+1, "("):
			i++
		case r.is(i, "over") && r.isName(i+1):
			return i + 2
		default:
			return i
		}
		r.clauses(i+1, r.closer[i])
		i = r.skip(i)
	}
}

func (c *call) readArguments(from, to int) {
	if c.is(from, "select", "with") {
		c.args = []expr{c.clauses(from, to)}
		return
	}
	if c.is(from, "distinct") {
		c.distinct, from = "DISTINCT ", from+1
	}
	if i := c.find(from, to, "separator"); c.name == "group_concat" && i == to-2 {
		c.foreign(mysql)
		c.separator, to = c.textOf(c.clauses(i+1, to)), i
	}
	if i := c.find(from, to, "order"); i < to {
		c.clauses(i, to)
		c.order, to = " "+c.text(i, to), i
	}
	for from < to {
		comma := c.find(from, to, ",")
		if c.is(from, "week") && c.is(from+2, "monday", "sunday") && comma == from+4 {
			c.args = append(c.args, expr{from: from, to: comma, kind: unknown}) // a unit, not a call
		} else {
			c.args = append(c.args, c.clauses(from, comma))
		}
		from = comma + 1
	}
}
