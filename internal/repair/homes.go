package repair

import (
	"slices"

	"pgjury/internal/catalog"
)

// mentions lists the columns that the block's own tables must supply.
func (t *joinTree) mentions() (refs []ref) {
	for i := t.block.extent.from; i < t.block.extent.to; i++ {
		r, ok := t.refAt(i)
		if !ok || t.block.clauses["from"].has(i) || !t.schema.HasColumn(r.name) {
			continue
		}
		switch owners := r.owners(); {
		case r.block != t.block:
			if len(owners) > 0 && slices.Contains(t.block.sources, owners[0].src) {
				refs = append(refs, r)
			}
		case len(owners) > 0 && !slices.Contains(t.block.sources, owners[0].src): // of an outer query
		case r.qualifier == "" && (t.namesNoColumn(r) || t.Is(i-2, "extract")):
		default:
			refs = append(refs, r)
		}
	}
	return refs
}

func (t *joinTree) namesNoColumn(r ref) bool {
	if r.clause == "select" {
		return slices.ContainsFunc(r.items, func(it item) bool { return it.alias == r.from })
	}
	return len(t.aliased(t.block, r.name)) > 0 && (r.clause == "order" || len(r.owners()) == 0)
}

func has(r *catalog.Relation, name string) bool {
	return r != nil && slices.ContainsFunc(r.Columns, func(c catalog.Column) bool { return c.Name == name && !c.Hidden })
}

// Where the draft's tables lack one of these, it more likely misnamed their column than meant another's.
var everyTableHas = set(`id name title label description code type kind status value date`)

// home returns the table of r: the one that it names, or else the nearest that has such a column.
func (t *joinTree) home(r ref) *catalog.Relation {
	named := t.relation(r.qualifier)
	if i := slices.IndexFunc(t.named, func(table *catalog.Relation) bool { return t.written[table].name == r.qualifier }); i >= 0 {
		named = t.named[i]
	}
	if has(named, r.name) {
		return named
	}
	for ring, seen := t.named, map[*catalog.Relation]bool{}; len(ring) > 0; {
		if owners := slices.DeleteFunc(slices.Clone(ring), func(table *catalog.Relation) bool { return !has(table, r.name) }); len(owners) > 0 {
			if slices.ContainsFunc(owners[1:], func(other *catalog.Relation) bool { return !linkedBy(owners[0], other, r.name) }) {
				return nil
			}
			if r.clause == "select" && everyTableHas[r.name] && t.written[owners[0]] == nil {
				return nil
			}
			return owners[0]
		}
		ring = neighbours(ring, seen)
	}
	return nil
}

func neighbours(ring []*catalog.Relation, seen map[*catalog.Relation]bool) (next []*catalog.Relation) {
	for _, table := range ring {
		seen[table] = true
	}
	for _, table := range ring {
		for _, l := range table.Links {
			if other := l.Other(table); !seen[other] {
				seen[other], next = true, append(next, other)
			}
		}
	}
	return next
}

// linkedBy reports whether joining a to b makes their columns of that name equal.
func linkedBy(a, b *catalog.Relation, name string) bool {
	return slices.ContainsFunc(a.Links, func(l *catalog.Link) bool {
		i := slices.Index(l.Columns, name)
		return l.Other(a) == b && i >= 0 && l.Targets[i] == name
	})
}
