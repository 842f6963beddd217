package repair

import (
	"slices"

	"pgjury/internal/catalog"
)

// inflates reports whether r is in an aggregate that would change if its rows were repeated, and they are.
func (t *joinTree) inflates(r ref, home *catalog.Relation) bool {
	for i := t.enclosing(r.from); i >= 0; i = t.enclosing(i) {
		if isAggregate(t.key(i-1)) && !t.Is(i-1, "min", "max") && !t.Is(i+1, "distinct") {
			return t.repeatsRows(home)
		}
	}
	return false
}

// inflatesCount is the like for count(*), which is of the rows of the draft's own tables.
func (t *joinTree) inflatesCount() bool {
	counts := t.block.extent.any(func(i int) bool {
		return t.Is(i, "count") && (t.Is(i+2, "*") || t.isLiteral(i+2)) && t.place(i).block == t.block
	})
	return counts && t.repeatsRows(t.named[0])
}

// repeatsRows reports whether a join may give a row of table several partners, and the draft did not ask for that.
func (t *joinTree) repeatsRows(table *catalog.Relation) bool {
	return slices.ContainsFunc(t.tables[1:], func(joined *catalog.Relation) bool {
		l := t.via[joined]
		onParentsSide := t.beyond(table, joined) == (joined == l.Parent)
		asked := t.written[table] != nil && t.written[l.Child] != nil && t.written[l.Parent] != nil
		return !asked && (onParentsSide || !l.ToOne)
	})
}
