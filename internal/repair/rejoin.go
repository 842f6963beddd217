package repair

import (
	"cmp"
	"slices"
	"strings"

	"pgjury/internal/catalog"
	"pgjury/internal/sqltext"
)

// A joinTree is a FROM clause in the making. Models are better at naming the
// columns that they need than at saying where those are and how to get there.
type joinTree struct {
	*statement
	block   *block
	written map[*catalog.Relation]*source
	named   []*catalog.Relation // the keys of written, in order

	tables   []*catalog.Relation
	via      map[*catalog.Relation]*catalog.Link // to an earlier table
	optional map[*catalog.Relation]bool
}

// rejoin rebuilds the FROM of b from the columns that b mentions and the links
// between their tables. It makes no edit if there is a choice, or nothing to gain.
func (s *statement) rejoin(b *block) (edits []edit) {
	t := &joinTree{
		statement: s, block: b,
		written: map[*catalog.Relation]*source{}, via: map[*catalog.Relation]*catalog.Link{}, optional: map[*catalog.Relation]bool{},
	}
	if b == nil || !t.readSources() {
		return nil
	}
	refs := t.mentions()
	homes := make([]*catalog.Relation, len(refs))
	for i, r := range refs {
		if homes[i] = t.home(r); homes[i] == nil {
			return nil
		}
	}
	if !t.grow(slices.Concat(t.named, homes)) || !t.keepsConditions() || t.inflatesCount() {
		return nil
	}
	for i, r := range refs {
		if t.inflates(r, homes[i]) {
			return nil
		}
		if t.written[homes[i]] == nil && s.Is(r.to, "is") && s.Is(r.to+1, "null") { // it asks for rows with no partner
			t.optional[homes[i]] = true
		}
		if r.qualifier != "" && r.qualifier != t.nameOf(homes[i]) || r.qualifier == "" && t.shared(r.name) {
			edits = append(edits, s.replace(r.span, sqltext.QuoteIdent(t.nameOf(homes[i]))+"."+s.text(one(r.to-1))))
		}
	}
	if len(edits) == 0 && t.asWritten() {
		return nil
	}
	return append(edits, s.replace(b.clauses["from"], t.clause()))
}

// readSources accepts distinct tables that are joined by equal columns alone.
func (t *joinTree) readSources() bool {
	for _, src := range t.block.sources {
		r := t.relation(t.name(src.table))
		if src.table == 0 || t.block.with != nil || r == nil || t.written[r] != nil || !t.onlyEquates(src.on) || t.Is(src.to, "tablesample") {
			return false
		}
		t.written[r], t.optional[r], t.named = src, src.join == "left", append(t.named, r)
	}
	return len(t.named) > 0 && !slices.ContainsFunc(t.block.sources[1:], func(src *source) bool { return src.join != "inner" && src.join != "left" })
}

func (s *statement) onlyEquates(on span) bool {
	return !on.any(func(i int) bool { return s.isCall(i) || !s.isName(i) && !s.Is(i, ".", "=", "and") })
}

// relation returns the table that a bare name must mean, or nil.
func (s *statement) relation(name string) *catalog.Relation {
	if all := s.schema.Named(name); len(all) == 1 || len(all) > 0 && all[0].Visible {
		return all[0]
	}
	return nil
}

// grow joins the wanted tables, nearest first.
func (t *joinTree) grow(wanted []*catalog.Relation) bool {
	t.tables = []*catalog.Relation{wanted[0]}
	for {
		var best []*catalog.Link
		missing := false
		for _, table := range wanted {
			if !slices.Contains(t.tables, table) {
				missing = true
				if route := t.routeTo(table); route != nil && (best == nil || len(route) < len(best)) {
					best = route
				}
			}
		}
		if best == nil {
			return !missing
		}
		for _, l := range best {
			added := l.Child
			if slices.Contains(t.tables, added) {
				added = l.Parent
			}
			t.tables, t.via[added] = append(t.tables, added), l
		}
	}
}

// routeTo prefers a link that the draft spells out, and otherwise needs there to be no choice.
func (t *joinTree) routeTo(table *catalog.Relation) []*catalog.Link {
	for _, l := range table.Links {
		if slices.Contains(t.tables, l.Other(table)) && t.spellsOut(l) {
			return []*catalog.Link{l}
		}
	}
	if route, only := catalog.Route(t.tables, table); only {
		return route
	}
	return nil
}

func (t *joinTree) spellsOut(l *catalog.Link) bool {
	child, parent := column{t.written[l.Child], l.Columns[0]}, column{t.written[l.Parent], l.Targets[0]}
	return slices.ContainsFunc(t.block.sources, func(src *source) bool {
		pairs := t.joinEqualities(t.block, src)
		return slices.Contains(pairs, [2]column{child, parent}) || slices.Contains(pairs, [2]column{parent, child})
	})
}

// asWritten reports whether the draft has these very joins, so that its fault lies elsewhere.
func (t *joinTree) asWritten() bool {
	return len(t.tables) == len(t.named) && !slices.ContainsFunc(t.tables[1:], func(table *catalog.Relation) bool { return !t.spellsOut(t.via[table]) })
}

// keepsConditions reports whether each equality in the draft's joins that the server could check is still there.
func (t *joinTree) keepsConditions() bool {
	var kept [][2]column
	for _, l := range t.via {
		for i := range l.Columns {
			child, parent := column{t.written[l.Child], l.Columns[i]}, column{t.written[l.Parent], l.Targets[i]}
			kept = append(kept, [2]column{child, parent}, [2]column{parent, child})
		}
	}
	return !slices.ContainsFunc(t.block.sources, func(src *source) bool {
		return slices.ContainsFunc(t.joinEqualities(t.block, src), func(p [2]column) bool {
			return p[0].typ() != "" && p[1].typ() != "" && !slices.Contains(kept, p)
		})
	})
}

// beyond reports whether table is joined through branch, or is branch itself.
func (t *joinTree) beyond(table, branch *catalog.Relation) bool {
	for table != branch && t.via[table] != nil {
		table = t.via[table].Other(table)
	}
	return table == branch
}

// leftFor reports whether table must be left-joined for rows without the optional one to be kept.
func (t *joinTree) leftFor(optional, table *catalog.Relation) bool {
	onTheWay := t.written[table] == nil && t.beyond(optional, table)
	return onTheWay || t.beyond(table, optional)
}

func (t *joinTree) shared(name string) bool {
	first := slices.IndexFunc(t.tables, func(table *catalog.Relation) bool { return has(table, name) })
	return slices.ContainsFunc(t.tables[first+1:], func(table *catalog.Relation) bool { return has(table, name) })
}

func (t *joinTree) nameOf(table *catalog.Relation) string {
	return cmp.Or(t.written[table], &source{name: table.Name}).name
}

func (t *joinTree) clause() string {
	var b strings.Builder
	for _, table := range t.tables {
		l := t.via[table]
		if slices.ContainsFunc(t.tables, func(o *catalog.Relation) bool { return t.optional[o] && t.leftFor(o, table) }) {
			b.WriteString(" LEFT")
		}
		if l != nil {
			b.WriteString(" JOIN ")
		}
		if !table.Visible {
			b.WriteString(sqltext.QuoteIdent(table.Schema) + ".")
		}
		if b.WriteString(sqltext.QuoteIdent(table.Name)); t.nameOf(table) != table.Name {
			b.WriteString(" AS " + sqltext.QuoteIdent(t.nameOf(table)))
		}
		if l != nil {
			b.WriteString(" ON " + t.condition(l))
		}
	}
	return b.String()
}

func (t *joinTree) condition(l *catalog.Link) string {
	qualified := func(table *catalog.Relation, name string) string {
		return sqltext.QuoteIdent(t.nameOf(table)) + "." + sqltext.QuoteIdent(name)
	}
	var parts []string
	for i, name := range l.Columns {
		parts = append(parts, qualified(l.Child, name)+" = "+qualified(l.Parent, l.Targets[i]))
	}
	return strings.Join(parts, " AND ")
}
