package sqltext

import "strings"

// A Body is what the source of a SQL or PL/pgSQL function may do. It is read
// from tokens, so it errs toward too much: any word may be a table or a type.
type Body struct {
	Write   bool // it changes something or locks rows
	Dynamic bool // it uses EXECUTE, or cannot be read
	Names   []Name
}

// utilities begin the other statements that do more than read.
var utilities = strings.Fields(`abort analyse analyze call checkpoint close cluster comment commit copy
	deallocate discard do explain fetch import listen load lock move notify prepare reassign refresh
	reindex release reset rollback savepoint security set start truncate unlisten vacuum`)

// typeKeywords gives the catalog's names for types that the grammar spells otherwise.
var typeKeywords = map[string][]string{
	"smallint": {"int2"}, "int": {"int4"}, "integer": {"int4"}, "bigint": {"int8"}, "boolean": {"bool"},
	"real": {"float4"}, "float": {"float4", "float8"}, "double": {"float8"}, "dec": {"numeric"}, "decimal": {"numeric"},
	"char": {"bpchar"}, "character": {"bpchar"}, "nchar": {"bpchar"}, "varying": {"varchar", "varbit"}, "zone": {"timetz", "timestamptz"},
}

// ReadBody reads the source of a SQL or PL/pgSQL function.
func ReadBody(source string) Body {
	ts := Lex(source)
	// Words such as IN, BETWEEN and LIKE stand for these operators.
	b := Body{Dynamic: !ts.Terminated(), Names: append(each(Operator, 0, comparisons...),
		each(Operator, 0, "=", "<>", "~", "!~", "~~", "!~~", "~~*", "!~~*")...)}
	declaring := false // between DECLARE and BEGIN, where a line starts with a variable
	for i, t := range ts {
		if ts.Is(i, "declare", "begin") && !ts.Is(i-1, ".") {
			declaring = ts.Is(i, "declare")
		}
		b.Write = b.Write || ts.writesAt(i) || ts.utilityAt(i) && (!declaring || !ts.Is(i-1, ";"))
		b.Dynamic = b.Dynamic || ts.Is(i, "execute", "uescape") && !ts.Is(i-1, ".")
		switch {
		case t.Kind == Word, t.Kind == QuotedName:
			b.Names = append(b.Names, ts.meanings(i)...)
		case operatorEnd(t.Text) > 0:
			b.Names = append(b.Names, each(Operator, 0, t.Text, strings.TrimRight(t.Text, "+-"))...)
			if len(t.Text) > 1 && strings.ContainsAny(t.Text, "+-") {
				b.Names = append(b.Names, each(Operator, 0, "+", "-")...)
			}
		}
	}
	b.Write = b.Write || declaring // SQL's own DECLARE
	b.Names = distinct(b.Names)
	return b
}

// utilityAt tells a command from a variable or column of the same name by its neighbours.
func (ts Tokens) utilityAt(i int) bool {
	return (i == 0 || ts.Is(i-1, ";", "begin", "then", "else", "loop", "in", "for", "query")) &&
		ts.Is(i, utilities...) &&
		!ts.Is(i+1, ":=", "=", ".", "::", "||", "+", "-", ")", "end", "else", "when", "in", "[")
}

// meanings returns all that the identifier at i could name.
func (ts Tokens) meanings(i int) []Name {
	name, schema := ts[i].Value(), ""
	var names []Name
	if i >= 2 && ts.Is(i-1, ".") {
		schema, names = ts[i-2].Value(), each(ValueField, 1, name)
	}
	if ts.Is(i+1, "(") {
		names = append(names, Name{Function, schema, name, AnyArgs})
	}
	names = append(names, each(Type, 0, typeKeywords[name]...)...)
	return append(names, Name{Relation, schema, name, 0}, Name{Type, schema, name, 0})
}
