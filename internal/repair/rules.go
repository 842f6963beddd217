package repair

import (
	"iter"
	"slices"

	"github.com/jackc/pgerrcode"

	"pgjury/internal/catalog"
)

// A rule offers steps for one kind of error, or none if the fault is not of
// its kind. Several steps are rivals: the server must single one out.
type rule struct {
	name, code string
	offer      func(*fault) []step
}

// rules are tried in order, until one gets the server past its error.
var rules = []rule{
	{"subquery alias", pgerrcode.SyntaxError, nameSubquery},
	{"double-quoted string", pgerrcode.SyntaxError, emptyString},
	{"reserved word", pgerrcode.SyntaxError, quoteReserved},
	{"keyword spelling", pgerrcode.SyntaxError, respellKeyword},
	{"punctuation", pgerrcode.SyntaxError, punctuate},
	{"alias without AS", pgerrcode.SyntaxError, addAs},
	{"JOIN without ON", pgerrcode.SyntaxError, completeJoin},

	{"table outside search_path", pgerrcode.UndefinedTable, addSchema},
	{"table spelling", pgerrcode.UndefinedTable, respellTable},
	{"keyword spelling", pgerrcode.UndefinedTable, respellJoin},
	{"qualifier", pgerrcode.UndefinedTable, requalify},

	{"select alias", pgerrcode.UndefinedColumn, expandAlias},
	{"double-quoted string", pgerrcode.UndefinedColumn, quoteString},
	{"column spelling", pgerrcode.UndefinedColumn, respellColumn},
	{"keyword spelling", pgerrcode.UndefinedColumn, respellDistinct},
	{"qualifier", pgerrcode.UndefinedColumn, requalify},
	{"ambiguous column", pgerrcode.AmbiguousColumn, requalify},

	{"GROUP BY", pgerrcode.GroupingError, completeGroupBy},
	{"DISTINCT with ORDER BY", pgerrcode.InvalidColumnReference, groupDistinct},

	{"function spelling", pgerrcode.UndefinedFunction, respellFunction},
	{"date as text", pgerrcode.UndefinedFunction, spellDate},
	{"argument type", pgerrcode.UndefinedFunction, castArgument},
	{"double equals", pgerrcode.UndefinedFunction, singleEquals},
	{"operand type", pgerrcode.UndefinedFunction, matchOperands},
	{"literal type", pgerrcode.InvalidTextRepresentation, widenLiteral},
}

// A fault is a statement and the token at which the server refused it.
type fault struct {
	*statement
	at       int        // len(Tokens) at the end of the text
	original *statement // as the client wrote it
	dialect  string     // of the original, if it was recognised
	reach    distance   // how far a name may be from its repair
}

// A step is one way to mend a fault.
type step struct {
	edits []edit
	doubt string
}

func sure(edits ...edit) []step { return doubtful("", edits...) }

func doubtful(doubt string, edits ...edit) []step {
	if len(edits) == 0 {
		return nil
	}
	return []step{{edits, doubt}}
}

// offers yields the name and the steps of each rule for failure.
func (f *fault) offers(failure Failure) iter.Seq2[string, []step] {
	return func(yield func(string, []step) bool) {
		if failure.Position <= 0 || !f.Terminated() {
			return
		}
		f.at = f.tokenAt(offset(f.sql, failure.Position))
		for _, r := range rules {
			if r.code == failure.Code && !yield(r.name, r.offer(f)) {
				return
			}
		}
	}
}

// Hopeless reports that Gate can accept no repair of this failure, so that no
// model needs to be called.
func Hopeless(schema *catalog.Schema, sql string, failure Failure) bool {
	s := read(schema, sql)
	if t := translate(schema, sql); t.SQL != sql && t.Doubt == "" {
		return false
	}
	// The gate allows what the rules are sure of, with more room for spelling.
	f := &fault{statement: s, original: s, reach: likelySlip}
	for _, steps := range f.offers(failure) {
		if slices.ContainsFunc(steps, func(st step) bool { return st.doubt == "" }) {
			return false
		}
	}
	return true
}
