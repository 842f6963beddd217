package repair

import (
	"slices"

	"pgjury/internal/catalog"
	"pgjury/internal/sqltext"
)

// maxColumns is the server's limit on a select list.
const maxColumns = 1664

// A block is one SELECT.
type block struct {
	extent   span
	outer    *block // whose columns it may use too
	with     *source
	clauses  map[string]span // by first keyword, without the keywords
	items    []item
	sources  []*source
	combined bool // by UNION or the like
}

// A place is where a token stands. Outside any SELECT its block is nil.
type place struct {
	*block
	clause string
}

// An item is an entry of a select list.
type item struct {
	span
	expr  span
	alias int // a token, or 0
}

// A source is an entry of FROM or WITH.
type source struct {
	span           // without its join condition
	name    string // what qualifies its columns
	table   int    // the token that names a table, or 0
	alias   int    // a token, or 0
	columns []catalog.Column
	known   bool // its columns are
	unique  [][]string
	join    string // "inner", "left", "right", "full", "cross", "natural", or "" after FROM or a comma
	on      span
	using   []string
	earlier *source // in WITH
}

func (s *statement) place(i int) place {
	if i < 0 || i >= len(s.places) {
		return place{}
	}
	return s.places[i]
}

// readQuery returns the first block of the query in sp, or nil.
func (s *statement) readQuery(sp span, outer *block, with *source) (first *block) {
	if s.Is(sp.from, "with") {
		sp.from, with = s.readWith(sp, outer, with)
	}
	arms := s.split(sp, "union", "intersect", "except")
	for n, arm := range arms {
		if s.Is(arm.from, "all", "distinct") {
			arm.from++
		}
		var b *block
		if s.Is(arm.from, "select") {
			b = s.readSelect(&block{extent: arm, outer: outer, with: with, combined: len(arms) > 1})
		} else if s.Is(arm.from, "(") && arm.len() > 0 {
			b = s.readQuery(s.inside(arm.from), outer, with)
		}
		if n == 0 {
			first = b
		}
	}
	return first
}

func (s *statement) readWith(sp span, outer *block, with *source) (int, *source) {
	i := sp.from
	recursive := s.Is(i+1, "recursive")
	if recursive {
		i++
	}
	for more := true; more; more = s.Is(i, ",") {
		body := s.find(span{i, sp.to}, "as") + 1
		for s.Is(body, "not", "materialized") {
			body++
		}
		if body >= sp.to || !s.Is(body, "(") {
			break
		}
		cte := &source{name: s.name(i + 1), earlier: with}
		if recursive {
			with = cte
		}
		cte.columns, cte.known = s.output(s.readQuery(s.inside(body), outer, with))
		s.renameColumns(cte, i+2)
		with, i = cte, s.next(body)
	}
	return i, with
}

func (s *statement) startsClause(i int) bool {
	switch {
	case s.Is(i-1, ".", "as"):
		return false
	case s.Is(i, "from"):
		return !s.Is(i-1, "distinct") || s.Is(i-2, "select")
	case s.Is(i, "group", "order"):
		return s.Is(i+1, "by")
	}
	return s.Is(i, "where", "having", "window", "limit", "offset", "fetch")
}

func (s *statement) readSelect(b *block) *block {
	s.blocks = append(s.blocks, b)
	b.clauses = map[string]span{}
	clause, start := "select", s.skipModifiers(b.extent.from+1)
	for i := b.extent.from; i < b.extent.to; i = s.next(i) {
		if s.startsClause(i) {
			b.clauses[clause] = span{start, i}
			clause, start = s.key(i), i+1
			if s.Is(start, "by") {
				start++
			}
		}
		s.mark(span{i, s.next(i)}, place{b, clause})
	}
	b.clauses[clause] = span{start, b.extent.to}
	for _, sp := range s.split(b.clauses["select"], ",") {
		b.items = append(b.items, s.readItem(sp))
	}
	s.readFrom(b)
	return b
}

func (s *statement) skipModifiers(i int) int {
	if s.Is(i, "distinct", "all") {
		if i++; s.Is(i, "on") {
			i = s.next(i + 1)
		}
	}
	if s.Is(i, "top") && (s.isLiteral(i+1) || s.Is(i+1, "(")) {
		for i = s.next(i + 1); s.Is(i, "percent", "with", "ties"); {
			i++
		}
	}
	return i
}

// mark puts the tokens of sp in p, and reads the subqueries among them.
func (s *statement) mark(sp span, p place) {
	for i := sp.from; i < sp.to; i++ {
		s.places[i] = p
		if s.Is(i, "(") && s.Is(i+1, "select", "with", "values") {
			outer := p.block
			if p.clause == "from" && s.Is(i-1, "from", "join", ",") {
				outer = p.outer
			}
			s.queries[i] = s.readQuery(s.inside(i), outer, p.with)
			i = s.mates[i] - 1
		}
	}
}

func (s *statement) readItem(sp span) item {
	last := sp.to - 1
	switch {
	case sp.len() > 2 && s.Is(last-1, "as"):
		return item{sp, span{sp.from, last - 1}, last}
	case sp.len() > 1 && s.isName(last) && !suffixes[s.key(last)] && s.endsOperand(last-1):
		return item{sp, span{sp.from, last}, last}
	}
	return item{span: sp, expr: sp}
}

func (s *statement) readFrom(b *block) {
	join := ""
	for _, sp := range s.split(b.clauses["from"], ",", "join") {
		src := s.readSource(b, sp)
		if s.Is(sp.from-1, "join") {
			src.join = join
		}
		for join = "inner"; s.Is(sp.to-1, "inner", "outer", "left", "right", "full", "cross", "natural"); sp.to-- {
			if !s.Is(sp.to-1, "outer") {
				join = s.key(sp.to - 1)
			}
		}
		if s.Is(src.to, "on") {
			src.on = span{src.to + 1, sp.to}
		} else if s.Is(src.to, "using") && s.Is(src.to+1, "(") {
			src.using = s.namesIn(src.to + 1)
		}
		b.sources = append(b.sources, src)
	}
}

func (s *statement) readSource(b *block, sp span) *source {
	src, i := &source{}, sp.from
	for s.Is(i, "lateral", "only") {
		i++
	}
	for s.Is(i+1, ".") {
		i += 2
	}
	switch {
	case s.Is(i, "("):
		src.columns, src.known = s.output(s.queries[i])
	case s.Is(i+1, "("):
		src.name, i = s.name(i), i+1
	default:
		src.name, src.table = s.name(i), i
		s.lookUp(b, src)
	}
	if i = s.next(i); s.Is(i, "as") {
		i++
	}
	if i < sp.to && s.isName(i) {
		src.name, src.alias = s.name(i), i
		i = s.renameColumns(src, i+1)
	}
	src.span = span{sp.from, i}
	return src
}

// lookUp fills in the columns of a table.
func (s *statement) lookUp(b *block, src *source) {
	qualified := s.Is(src.table-1, ".")
	for cte := b.with; cte != nil && !qualified; cte = cte.earlier {
		if cte.name == src.name {
			src.columns, src.known = cte.columns, cte.known
			return
		}
	}
	if s.schema == nil {
		return
	}
	for _, r := range s.schema.Named(src.name) {
		if qualified && r.Schema == s.name(src.table-2) || !qualified && r.Visible {
			src.columns, src.unique, src.known = r.Columns, r.Unique, true
		}
	}
}

// renameColumns applies the list of column names at i, if any, and returns its end.
func (s *statement) renameColumns(src *source, i int) int {
	if !s.Is(i, "(") {
		return i
	}
	src.columns, src.unique = slices.Clone(src.columns), nil
	for n, name := range s.namesIn(i) {
		if n == len(src.columns) {
			src.columns = append(src.columns, catalog.Column{})
		}
		src.columns[n].Name = name
	}
	return s.next(i)
}

func (s *statement) namesIn(bracket int) (names []string) {
	for _, sp := range s.split(s.inside(bracket), ",") {
		names = append(names, s.name(sp.from))
	}
	return names
}

// output lists the columns of b, and reports whether that is all of them.
func (s *statement) output(b *block) (columns []catalog.Column, known bool) {
	if b == nil {
		return nil, false
	}
	for _, it := range b.items {
		if !s.isStar(it) {
			columns = append(columns, catalog.Column{Name: s.label(it), Type: s.typeOf(it.expr)})
			continue
		}
		for _, src := range b.sources {
			if it.len() > 1 && src.name != s.name(it.to-3) {
				continue
			}
			if columns = append(columns, src.columns...); !src.known || len(columns) > maxColumns {
				return nil, false
			}
		}
	}
	return columns, true
}

func (s *statement) isStar(it item) bool {
	return s.kind(it.to-1) == sqltext.Symbol && s.Is(it.to-1, "*")
}
