package repair

import (
	"slices"

	"pgjury/internal/catalog"
)

// Vacuous describes a condition in a model's draft that equates a column with
// itself, or returns "". The server runs such a filter, and it keeps every row.
func Vacuous(schema *catalog.Schema, sql string) string {
	s := read(schema, sql)
	for _, b := range s.blocks {
		pairs := s.equalities(b.clauses["where"])
		for _, src := range b.sources {
			pairs = append(pairs, s.equalities(src.on)...)
		}
		if i := slices.IndexFunc(pairs, func(p [2]column) bool { return p[0] == p[1] }); i >= 0 {
			return "column " + pairs[i][0].name + " is compared with itself: name the table on each side"
		}
		if len(b.items) == 1 && b.items[0].expr.len() == 1 && len(b.sources) > 0 && s.Is(b.extent.from-2, "in") {
			if c, ok := s.columnOf(b.items[0].expr); ok && !slices.Contains(b.sources, c.src) {
				return "the subquery's tables have no column " + c.name
			}
		}
	}
	return ""
}
