package dialect

import "strings"

// A kind is the set of types that a value may have, as far as meaning depends on it.
type kind uint32

const (
	unknown  kind = 1 << iota
	null          // the constant
	positive      // an integer above zero
	natural       // an integer that is zero or more
	integer
	bigint
	decimal
	float
	text
	digits  // text that spells an integer
	isoDate // text that spells a date, year first
	date
	timestamp
	instant // a timestamp with time zone
	interval
	boolean
	exotic

	// In a rule, these stand for the kind of the arguments.
	asFirst
	asAll
	asRest // of all but the first

	whole      = positive | natural | integer | bigint
	fractional = decimal | float
	number     = whole | fractional
	textual    = text | digits | isoDate
	temporal   = date | timestamp | instant
)

func (k kind) is(set kind) bool { return k != 0 && k&^set == 0 }

var typeKinds = map[string]kind{
	"int": integer, "integer": integer, "smallint": integer, "int2": integer, "int4": integer,
	"bigint": bigint, "int8": bigint, "numeric": decimal, "decimal": decimal,
	"real": float, "float": float, "float4": float, "float8": float, "double": float,
	"text": text, "varchar": text, "bpchar": text, "char": text, "character": text, "citext": text,
	"date": date, "timestamp": timestamp, "timestamptz": instant, "interval": interval,
	"bool": boolean, "boolean": boolean, "": unknown,
}

func kindOfType(name string) kind {
	base, _, _ := strings.Cut(name, "(")
	if k, ok := typeKinds[base]; ok && !strings.HasSuffix(name, "]") {
		return k
	}
	return exotic
}

// resultKinds are those of the functions and constants that Postgres has.
var resultKinds = map[string]kind{
	"count": bigint, "row_number": bigint, "rank": bigint, "dense_rank": bigint, "ntile": positive,
	"length": natural, "char_length": natural, "strpos": natural, "position": natural,
	"min": asFirst, "max": asFirst, "abs": asFirst, "nullif": asFirst, "round": asFirst, "sum": asFirst,
	"lag": asFirst, "lead": asFirst, "first_value": asFirst, "last_value": asFirst,
	"coalesce": asAll, "greatest": asAll, "least": asAll,
	"sqrt": float, "ln": float, "exp": float, "random": float,
	"lower": text, "upper": text, "trim": text, "ltrim": text, "rtrim": text, "concat": text, "replace": text,
	"substr": text, "substring": text, "left": text, "right": text, "string_agg": text, "to_char": text,
	"date": date, "now": instant,
}

var constantKinds = map[string]kind{
	"null": null, "true": boolean, "false": boolean,
	"current_date": date, "current_timestamp": instant, "localtimestamp": timestamp,
}

// unify is the kind of a value that may be either, as in CASE.
func unify(a, b kind) kind {
	both := a | b
	switch {
	case a == 0 || a == null:
		return b
	case b == null || a == b:
		return a
	case a.is(float) || b.is(float):
		return float
	case both.is(whole):
		return max(integer, both&bigint)
	case both.is(number) && (a.is(fractional) || b.is(fractional)):
		return both & fractional
	case both.is(number|unknown) && (a.is(fractional) || b.is(fractional)):
		return fractional
	}
	return both
}

// resolve replaces asFirst, asAll and asRest.
func (k kind) resolve(args []expr) kind {
	switch {
	case k&(asFirst|asAll|asRest) == 0 && k != 0:
		return k
	case k == 0 || len(args) == 0:
		return unknown
	case k == asFirst:
		args = args[:1]
	case k == asRest:
		args = args[1:]
	}
	k = 0
	for _, arg := range args {
		k = unify(k, arg.kind)
	}
	if k.is(whole) {
		return unify(k, integer)
	}
	return k
}
