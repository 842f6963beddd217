package repair

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"pgjury/internal/sqltext"
)

var families = map[string]string{
	"varchar": "text", "bpchar": "text", "char": "text",
	"smallint": "int", "bigint": "int", "integer": "int", "decimal": "numeric",
	"real": "float", "float8": "float", "double": "float", "timestamp": "date", "timestamptz": "date", "boolean": "bool",
}

// family groups the types whose values compare alike.
func family(typ string) string { return cmp.Or(families[typ], typ) }

func isNumber(family string) bool { return family == "int" || family == "numeric" || family == "float" }

// resultTypes has "first" for a function that returns the type of its first argument.
var resultTypes = map[string]string{
	"count": "int", "length": "int", "sum": "numeric", "avg": "numeric", "round": "numeric", "extract": "numeric",
	"lower": "text", "upper": "text", "trim": "text", "substr": "text", "substring": "text", "left": "text",
	"right": "text", "replace": "text", "to_char": "text", "split_part": "text", "now": "date", "date": "date",
	"min": "first", "max": "first", "coalesce": "first", "nullif": "first",
}

// typeOf is the family of a simple expression, or "".
func (s *statement) typeOf(sp span) string {
	sp = s.bare(sp)
	if c, ok := s.columnOf(sp); ok {
		return family(c.typ())
	}
	switch i := sp.from; {
	case sp.len() <= 0, s.operandAt(i) != sp:
		return ""
	case s.kind(i) == sqltext.Number && strings.Trim(s.key(i), "0123456789") == "":
		return "int"
	case s.kind(i) == sqltext.Number:
		return "numeric"
	case s.Is(i, "true", "false"):
		return "bool"
	case s.Is(i, "current_date", "current_timestamp"):
		return "date"
	case s.queries[i] != nil && len(s.queries[i].items) == 1:
		return s.typeOf(s.queries[i].items[0].expr)
	case !s.isCall(i):
		return ""
	case s.Is(i, "cast"):
		return family(s.key(s.find(s.inside(i+1), "as") + 1))
	case resultTypes[s.key(i)] == "first":
		return s.typeOf(s.firstArgument(i))
	}
	return resultTypes[s.key(sp.from)]
}

func (s *statement) firstArgument(call int) span {
	sp := s.inside(call + 1)
	if s.Is(sp.from, "distinct") {
		sp.from++
	}
	return span{sp.from, s.find(sp, ",")}
}

func (s *statement) cast(sp span, typ string) edit {
	if s.operandAt(sp.from) == sp {
		return s.after(sp.to-1, "::"+typ)
	}
	return s.replace(sp, "("+s.text(sp)+")::"+typ)
}

// argumentCasts says what the first argument of a function is cast to. Other
// dialects convert the same way, or the function leaves no other reading.
var argumentCasts = []struct {
	functions, from map[string]bool
	to              string
}{
	{set(`sum avg stddev variance round abs ceil ceiling floor`), set(`text`), "numeric"},
	{set(`sum avg min max`), set(`bool`), "int"},
	{set(`length char_length lower upper substr substring left right replace lpad rpad string_agg`), set(`int uuid`), "text"},
}

// argumentCast returns the type that the first argument of a call needs, or "".
func (s *statement) argumentCast(call int, argument span) string {
	from := s.typeOf(argument)
	if argument = s.bare(argument); from == "" && s.find(argument, "=", "<>", "!=", "<", "<=", ">", ">=", "in", "is", "like") < argument.to {
		from = "bool"
	}
	for _, c := range argumentCasts {
		if c.functions[s.key(call)] && c.from[from] {
			return c.to
		}
	}
	// Only numeric can be rounded to a number of places.
	if inside := s.inside(call + 1); s.Is(call, "round", "trunc") && s.find(inside, ",") < inside.to {
		return "numeric"
	}
	return ""
}

func castArgument(f *fault) []step {
	if !f.isCall(f.at) {
		return nil
	}
	argument := f.firstArgument(f.at)
	if typ := f.argumentCast(f.at, argument); typ != "" && argument.len() > 0 {
		return sure(f.cast(argument, typ))
	}
	return nil
}

// spellDate mends substr(day, 1, 4) and day LIKE '2020%'. Other dialects write
// a date in one way, whereas a cast would depend on DateStyle.
func spellDate(f *fault) []step {
	var operand span
	if op := f.operationAt(f.at); op.operator == "like" {
		operand = op.left
	} else if f.isCall(f.at) && f.Is(f.at, "substr", "substring", "left", "right") {
		operand = f.firstArgument(f.at)
	}
	if c, ok := f.columnOf(operand); !ok || c.typ() != "date" {
		return nil
	}
	return sure(f.replace(operand, "to_char("+f.text(operand)+"::timestamp, 'YYYY-MM-DD')"))
}

func singleEquals(f *fault) []step {
	if !f.Is(f.at, "==") {
		return nil
	}
	return sure(f.replace(one(f.at), "="))
}

// An operation is a binary operator with its operands. IN and BETWEEN have several on the right.
type operation struct {
	operator string
	left     span
	right    []span
}

func (s *statement) operationAt(i int) operation {
	op := operation{left: s.operandBefore(i)}
	if s.Is(i, "not") {
		i++
	}
	op.operator, op.right = s.key(i), []span{s.operandAt(i + 1)}
	if b := s.queries[i+1]; b != nil && len(b.items) == 1 && s.Is(i, "in") {
		op.right = []span{b.items[0].expr}
	} else if s.Is(i, "in") && s.Is(i+1, "(") {
		op.right = s.split(s.inside(i+1), ",")
	}
	return op
}

func (op operation) isEquality() bool {
	return slices.Contains([]string{"=", "<>", "!=", "in"}, op.operator)
}

func matchOperands(f *fault) []step {
	op := f.operationAt(f.at)
	if len(op.right) == 0 {
		return nil
	}
	left, right := f.typeOf(op.left), f.typeOf(op.right[0])
	switch {
	case op.operator == "like" || op.operator == "ilike":
		return f.matchPattern(op.left, left)
	case op.isEquality() && (left == "text" && !f.comparesAsNumbers() || left == "bool") && right == "int" && f.kind(op.right[0].from) == sqltext.Number:
		return f.quoteNumbers(op.right)
	case op.isEquality() && left == "int" && f.Is(op.right[0].from, "true", "false"):
		return sure(f.cast(op.right[0], "int"))
	case left == "text":
		return f.matchText(op, op.left, op.right[0])
	case right == "text":
		return f.matchText(op, op.right[0], op.left)
	}
	return nil
}

func (f *fault) matchPattern(operand span, typ string) []step {
	switch typ {
	case "", "text":
		return nil
	case "int", "uuid":
		return sure(f.cast(operand, "text"))
	}
	return doubtful("The pattern depends on how the value is written as text.", f.cast(operand, "text"))
}

// comparesAsNumbers reports whether the dialect is known to make a number of
// text that meets one, so that '007' equals 7. SQLite makes text of the number.
func (f *fault) comparesAsNumbers() bool {
	return f.dialect != "" && !strings.Contains(f.dialect, "SQLite") && !strings.Contains(f.dialect, "PostgreSQL")
}

var (
	isPlainInteger = regexp.MustCompile(`^(0|[1-9]\d*)$`).MatchString
	isDecimal      = regexp.MustCompile(`^-?\d+(\.\d+)?$`).MatchString
)

// quoteNumbers leaves the column as it is, so an index still serves and a
// value that is no number does no harm.
func (f *fault) quoteNumbers(operands []span) []step {
	var st step
	for _, sp := range operands {
		if sp.len() != 1 || f.kind(sp.from) != sqltext.Number {
			continue
		}
		st.edits = append(st.edits, f.replace(sp, sqltext.QuoteLiteral(f.key(sp.from))))
		if !isPlainInteger(f.key(sp.from)) {
			st.doubt = "The text may spell the number in another way."
		}
	}
	return doubtful(st.doubt, st.edits...)
}

// matchText casts the text operand of op to suit the other one.
func (f *fault) matchText(op operation, text, other span) []step {
	switch typ := f.typeOf(other); {
	case typ == "date":
		return doubtful("The text may not hold dates in the server's format.", f.cast(text, "timestamp"))
	case !isNumber(typ):
		return nil
	case op.isEquality() && f.kind(other.from) != sqltext.Number:
		// Far more often than not, this is a name joined to an id.
		return doubtful("Text is matched with a numeric column, so one may be the wrong column.", f.cast(text, "numeric"))
	case f.dialect == "SQLite" && (comparisons[op.operator] || op.isEquality()):
		return doubtful("SQLite may compare these as text.", f.cast(text, "numeric"))
	case op.operator == "/" || op.operator == "%":
		return doubtful("Dialects disagree on how text is divided.", f.cast(text, "numeric"))
	case comparisons[op.operator], op.isEquality(), op.operator == "+", op.operator == "-", op.operator == "*":
		return sure(f.cast(text, "numeric"))
	}
	return nil
}

// widenLiteral mends id > '1.5', where the server wants the literal to be an
// integer. It drops the quotes: a cast would also take 'NaN' from a statement
// of the same shape, and every number is less than that.
func widenLiteral(f *fault) []step {
	left, _, ok := f.comparedWith(one(f.at))
	if !ok || f.kind(f.at) != sqltext.String || f.typeOf(left) != "int" || !isDecimal(f.token(f.at).Value()) {
		return nil
	}
	return sure(f.replace(one(f.at), "("+f.token(f.at).Value()+")"))
}
