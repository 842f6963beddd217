package repair

import (
	"slices"

	"pgjury/internal/catalog"
	"pgjury/internal/sqltext"
)

// A ref is a mention of a column.
type ref struct {
	span
	place
	qualifier, name string
	quoted          bool
}

// A column belongs to one entry of FROM.
type column struct {
	src  *source
	name string
}

func (c column) typ() string {
	if i := c.src.index(c.name); i >= 0 {
		return c.src.columns[i].Type
	}
	return ""
}

func (c column) hidden() bool { return c.src.columns[c.src.index(c.name)].Hidden }

func (src *source) index(name string) int {
	return slices.IndexFunc(src.columns, func(c catalog.Column) bool { return c.Name == name })
}

// refAt reads the mention of a column that begins at token i.
func (s *statement) refAt(i int) (r ref, ok bool) {
	r = ref{span: one(i), place: s.place(i)}
	if r.block == nil || !s.isName(i) || s.Is(i-1, ".", "::", "as") || r.clause == "from" && !r.inCondition(i) {
		return r, false
	}
	for s.Is(r.to, ".") {
		r.qualifier, r.to = s.name(r.to-1), r.to+2
	}
	r.name, r.quoted = s.name(r.to-1), s.kind(r.to-1) == sqltext.QuotedName
	return r, (s.isName(r.to-1) || s.Is(r.to-1, "*")) && !s.Is(r.to, "(") && s.kind(r.to) != sqltext.String
}

func (b *block) inCondition(i int) bool {
	return slices.ContainsFunc(b.sources, func(src *source) bool { return src.on.has(i) })
}

// visible lists the sources that r may draw on, innermost first.
func (r ref) visible() (sources []*source) {
	for b := r.block; b != nil; b = b.outer {
		for _, src := range b.sources {
			if r.qualifier == "" {
				sources = append(sources, src)
			} else if src.name == r.qualifier {
				return []*source{src}
			}
		}
	}
	return sources
}

func allKnown(sources []*source) bool {
	return !slices.ContainsFunc(sources, func(src *source) bool { return !src.known })
}

// owners lists the columns that the server would take r for. It is empty if
// there is none, or if an unknown table is in the way.
func (r ref) owners() (found []column) {
	for b := r.block; b != nil && found == nil; b = b.outer {
		for _, src := range b.sources {
			if r.qualifier != "" && src.name != r.qualifier {
				continue
			}
			if !src.known || r.qualifier != "" && src.index(r.name) < 0 {
				return nil
			}
			if src.index(r.name) >= 0 && (r.qualifier != "" || !src.mergesLeft(r.name)) {
				found = append(found, column{src, r.name})
			}
		}
	}
	return found
}

// mergesLeft reports whether USING makes the bare name stand for an earlier column.
func (src *source) mergesLeft(name string) bool {
	return slices.Contains(src.using, name) && (src.join == "inner" || src.join == "left")
}

// missing reports that r is surely no column.
func (r ref) missing() bool { return len(r.owners()) == 0 && allKnown(r.visible()) }

// pastNamesake reports whether r names a schema, and two tables of its name are in sight. We go by the name alone.
func (r ref) pastNamesake() bool {
	return r.len() > 3 && len(slices.DeleteFunc(ref{place: r.place}.visible(), func(src *source) bool { return src.name != r.qualifier })) > 1
}

// columnOf resolves an expression that is just one column.
func (s *statement) columnOf(sp span) (column, bool) {
	sp = s.bare(sp)
	if r, ok := s.refAt(sp.from); ok && r.to == sp.to && !r.pastNamesake() {
		if owners := r.owners(); len(owners) == 1 {
			return owners[0], true
		}
	}
	return column{}, false
}

// aliased lists the items of b that have the alias.
func (s *statement) aliased(b *block, alias string) (items []item) {
	for _, it := range b.items {
		if it.alias > 0 && s.name(it.alias) == alias {
			items = append(items, it)
		}
	}
	return items
}

// operandAt is the column, literal, call or bracket that begins at token i.
func (s *statement) operandAt(i int) span {
	if r, ok := s.refAt(i); ok {
		return r.span
	}
	if s.isCall(i) {
		return span{i, s.next(i + 1)}
	}
	return span{i, s.next(i)}
}

// operandBefore is the like that ends just before token i, or before its NOT.
func (s *statement) operandBefore(i int) span {
	if s.Is(i-1, "not") {
		i--
	}
	sp := one(i - 1)
	if s.Is(sp.from, ")") {
		if sp.from = s.mates[sp.from]; s.isCall(sp.from - 1) {
			sp.from--
		}
	}
	for s.Is(sp.from-1, ".") {
		sp.from -= 2
	}
	return sp
}

// comparedWith returns the left side of the comparison, IN or BETWEEN in which
// sp stands alone on the right, and the index of that operator.
func (s *statement) comparedWith(sp span) (left span, operator int, ok bool) {
	operator = sp.from - 1
	switch {
	case s.kind(sp.to) == sqltext.Symbol && !s.Is(sp.to, "", ")", ","):
		return span{}, 0, false
	case s.Is(operator, "(", ","):
		operator = s.enclosing(sp.from) - 1
		ok = s.Is(operator, "in")
	case s.Is(operator, "and"):
		operator = s.operandBefore(operator).from - 1
		ok = s.Is(operator, "between")
	default:
		ok = comparisons[s.key(operator)]
	}
	return s.operandBefore(operator), operator, ok
}

// conjuncts splits a condition into parts that must all hold.
func (s *statement) conjuncts(sp span) (parts []span) {
	sp = s.bare(sp)
	if s.find(sp, "or") < sp.to {
		return nil
	}
	afterBetween := false
	for _, part := range s.split(sp, "and") {
		switch {
		case afterBetween: // an upper bound
		case s.bare(part) != part:
			parts = append(parts, s.conjuncts(part)...)
		default:
			parts = append(parts, part)
		}
		afterBetween = s.find(part, "between") < part.to
	}
	return parts
}

// equalities lists the pairs of like columns that a condition makes equal. A
// column that equals a constant is paired with the zero column.
func (s *statement) equalities(condition span) (pairs [][2]column) {
	for _, part := range s.conjuncts(condition) {
		at := s.find(part, "=")
		left, okLeft := s.columnOf(span{part.from, at})
		right, okRight := s.columnOf(span{at + 1, part.to})
		constant := at+2 == part.to && s.isLiteral(at+1)
		if okLeft && (constant || okRight && family(left.typ()) == family(right.typ())) {
			pairs = append(pairs, [2]column{left, right})
		}
	}
	return pairs
}

// joinEqualities is like equalities for the ON or USING of one source.
func (s *statement) joinEqualities(b *block, src *source) [][2]column {
	pairs := s.equalities(src.on)
	for _, name := range src.using {
		if first := b.sources[max(0, slices.IndexFunc(b.sources, func(o *source) bool { return o.index(name) >= 0 }))]; first != src {
			pairs = append(pairs, [2]column{{first, name}, {src, name}})
		}
	}
	return pairs
}

// innerEqualities lists the pairs that are equal in every row of b.
func (s *statement) innerEqualities(b *block) [][2]column {
	pairs := s.equalities(b.clauses["where"])
	if b.joins("right", "full", "natural") {
		return pairs
	}
	for _, src := range b.sources {
		if src.join == "inner" {
			pairs = append(pairs, s.joinEqualities(b, src)...)
		}
	}
	return pairs
}

func (b *block) joins(kinds ...string) bool {
	return slices.ContainsFunc(b.sources, func(src *source) bool { return slices.Contains(kinds, src.join) })
}

// spread adds to known whatever the pairs make equal to a column in it.
func spread(known map[column]bool, pairs [][2]column) {
	for size := -1; size != len(known); {
		size = len(known)
		for _, p := range pairs {
			if known[p[0]] || known[p[1]] {
				known[p[0]], known[p[1]] = true, true
			}
		}
	}
}
