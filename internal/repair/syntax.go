package repair

import (
	"slices"
	"strconv"
	"strings"

	"pgjury/internal/sqltext"
)

// suspects is where a syntax error may have its cause: the parser takes a
// stray word for a name or an alias, and stops a little later.
func (f *fault) suspects() span { return span{max(f.at-2, 0), min(f.at+1, len(f.Tokens))} }

// keywordsAt lists the keywords that token i may be a slip for.
func (s *statement) keywordsAt(i int) []string {
	word := s.key(i)
	if s.kind(i) != sqltext.Word || s.Is(i-1, ".", "as") || s.Is(i+1, ".") || s.schema != nil && s.schema.Has(word) {
		return nil
	}
	// Where these could stand for a column, they would invent a value or drop one.
	return slices.DeleteFunc(keywordsNear(word), func(keyword string) bool {
		return keyword == "null" && !s.Is(i-1, "is", "not") || keyword == "all" && s.Is(i-1, "select", "(")
	})
}

func (s *statement) keywordSteps(sp span, among ...string) (steps []step) {
	for i := sp.from; i < sp.to; i++ {
		for _, keyword := range s.keywordsAt(i) {
			if among == nil || slices.Contains(among, keyword) {
				steps = append(steps, sure(s.replace(one(i), strings.ToUpper(keyword)))...)
			}
		}
	}
	return steps
}

func respellKeyword(f *fault) []step { return f.keywordSteps(f.suspects()) }

// respellDistinct mends SELECT DISTNICT a, which parses as a column with an alias.
func respellDistinct(f *fault) []step {
	if !f.Is(f.at-1, "select") || !f.isName(f.at+1) {
		return nil
	}
	return f.keywordSteps(one(f.at), "distinct")
}

// respellJoin mends FROM a LFET JOIN b, which parses as a table with an alias.
func respellJoin(f *fault) []step {
	if r, ok := f.refAt(f.at); ok {
		for _, src := range r.sources {
			if src.table > 0 && f.name(src.table) == r.qualifier && f.Is(src.alias+1, "join") {
				return f.keywordSteps(one(src.alias), "inner", "left", "right", "full", "cross", "natural")
			}
		}
	}
	return nil
}

// marks are faults of punctuation that no valid statement has. Each function
// returns the edit for a fault at token i.
var marks = []func(s *statement, i int) (edit, bool){strayComma, missingComma, missingBy, openCall}

func (s *statement) markEdits(sp span) (edits []edit) {
	for i := sp.from; i < sp.to; i++ {
		for _, mark := range marks {
			if e, ok := mark(s, i); ok {
				edits = append(edits, e)
			}
		}
	}
	return edits
}

func punctuate(f *fault) []step {
	near := f.suspects()
	return sure(f.markEdits(span{max(near.from-3, 0), near.to})...)
}

func strayComma(s *statement, i int) (edit, bool) {
	if !s.Is(i, ",") || s.Is(i-1, ",", "(", "select", "by") {
		return edit{}, false
	}
	// At the very end, the text may have been cut short.
	stray := s.startsClause(i+1) && !s.Is(i+2, ",", "from") || s.Is(i+1, "select") && s.Is(i-1, ")") && s.place(i).block == nil ||
		s.Is(i+1, ")") && s.Is(s.mates[i+1]-1, "in")
	return s.replace(one(i), ""), stray
}

// missingComma finds an item that follows an alias or a column, and cannot be
// an alias itself. After anything else, an operator may be missing instead.
func missingComma(s *statement, i int) (edit, bool) {
	p, isColumn := s.place(i), s.isName(i) && s.Is(i+1, ".")
	if !isColumn && !s.isCall(i) || !s.isName(i-1) || !slices.Contains([]string{"select", "group", "order"}, p.clause) {
		return edit{}, false
	}
	for _, sp := range s.split(p.clauses[p.clause], ",") {
		if !sp.has(i) || s.enclosing(i) >= sp.from {
			continue
		}
		// With an alias after it, o.price o.qty is likely a product.
		separate := isColumn && s.readItem(sp).alias == 0 || aggregates[s.key(i)]
		return s.after(i-1, ","), s.Is(i-2, "as") || separate && s.isLoneColumn(span{sp.from, i})
	}
	return edit{}, false
}

// isLoneColumn reports whether sp is a name, and not that of a table or a misspelt keyword.
func (s *statement) isLoneColumn(sp span) bool {
	r, ok := s.refAt(sp.from)
	return ok && r.span == sp && len(s.keywordsAt(sp.from)) == 0 &&
		!slices.ContainsFunc(r.sources, func(src *source) bool { return r.qualifier == "" && src.name == r.name })
}

func missingBy(s *statement, i int) (edit, bool) {
	ok := s.Is(i, "group", "order") && s.endsOperand(i-1) && !s.Is(i-1, "within") && !s.Is(i+1, "by") &&
		(s.isName(i+1) || s.isLiteral(i+1)) && s.place(i).clause != "select" && !slices.Contains(s.keywordsAt(i+1), "by")
	return s.after(i, " BY"), ok
}

// openCall closes count(* FROM, where the bracket can close in one place only.
func openCall(s *statement, i int) (edit, bool) {
	if !aggregates[s.key(i)] || !s.Is(i+1, "(") || s.mates[i+1] < len(s.Tokens) {
		return edit{}, false
	}
	end := s.operandAt(i + 2).to
	return s.after(end-1, ")"), s.Is(end, "from", "as")
}

// mayBeName reports whether token i is a reserved word where a name belongs,
// and returns the name that the schema has for it.
func (s *statement) mayBeName(i int) (string, bool) {
	if !reserved[s.key(i)] || valueWords[s.key(i)] && !s.Is(i+1, ".") || s.endsOperand(i-1) || s.Is(i-1, "*", ".", "as") || s.Is(i+1, "by", "(") {
		return "", false
	}
	// In ORDER BY DESC, the column may have gone missing.
	if s.Is(i, "asc", "desc") && s.place(i).clause == "order" && !s.Is(i+1, "asc", "desc") {
		return "", false
	}
	// A keyword is followed by its operand, and a column by none.
	if s.isLiteral(i+1) || s.isName(i+1) && !s.Is(i+1, "between") && !s.Is(i-1, "from", "join") {
		return "", false
	}
	for _, name := range []string{s.key(i), s.text(one(i))} {
		if s.schema.Has(name) {
			return name, true
		}
	}
	return "", false
}

func quoteReserved(f *fault) (steps []step) {
	for i := f.suspects().from; i < f.suspects().to; i++ {
		if name, ok := f.mayBeName(i); ok {
			steps = append(steps, sure(f.replace(one(i), sqltext.QuoteIdent(name)))...)
		}
	}
	return steps
}

// addAs mends count(*) year, and the few other aliases that need AS.
func addAs(f *fault) []step {
	if !suffixes[f.key(f.at)] || f.place(f.at).clause != "select" || !f.Is(f.at+1, ",", "from") || !f.endsOperand(f.at-1) {
		return nil
	}
	// In a + 1 day it is a unit.
	before := f.operandBefore(f.at)
	if !f.Is(f.at-1, ")") && !f.isLoneColumn(before) || f.Is(before.from-1, "+", "-", "interval") {
		return nil
	}
	return sure(f.after(f.at-1, " AS"))
}

func nameSubquery(f *fault) []step {
	if _, isQuery := f.queries[f.at]; !isQuery {
		return nil
	}
	var edits []edit
	for _, b := range f.blocks {
		for _, src := range b.sources {
			if _, isQuery := f.queries[f.operandBefore(src.to).from]; isQuery && src.alias == 0 && f.Is(src.to-1, ")") {
				edits = append(edits, f.after(src.to-1, " AS "+f.unusedName("subquery", len(edits))))
			}
		}
	}
	return sure(edits...)
}

func (s *statement) unusedName(stem string, n int) string {
	name := stem + "_" + strconv.Itoa(n+1)
	for s.mentions(name) {
		name += "_"
	}
	return name
}

func (s *statement) mentions(name string) bool {
	return s.whole().any(func(i int) bool { return s.name(i) == name })
}

// completeJoin reads JOIN without ON as SQLite and MySQL do.
func completeJoin(f *fault) []step {
	b := f.place(f.at - 1).block
	if b == nil || f.place(f.at-1).clause != "from" || f.at < b.clauses["from"].to {
		return nil
	}
	var st step
	for _, src := range b.sources {
		if src.join == "inner" && !f.Is(src.to, "on", "using") {
			st.edits = append(st.edits, f.after(src.to-1, " ON true"))
			if !f.linked(b) {
				st.doubt = "A join has no condition, so it pairs every row with every row."
			}
		}
	}
	return doubtful(st.doubt, st.edits...)
}

// linked reports whether equalities tie all the tables of b together.
func (s *statement) linked(b *block) bool {
	var pairs [][2]column
	for _, p := range s.innerEqualities(b) {
		if p[1].src != nil {
			pairs = append(pairs, [2]column{{src: p[0].src}, {src: p[1].src}})
		}
	}
	reached := map[column]bool{{src: b.sources[0]}: true}
	spread(reached, pairs)
	return !slices.ContainsFunc(b.sources, func(src *source) bool { return !reached[column{src: src}] })
}
