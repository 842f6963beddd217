package repair

import (
	"slices"
	"strconv"
	"strings"
)

func completeGroupBy(f *fault) []step {
	r, ok := f.refAt(f.at)
	if !ok || len(r.owners()) != 1 || !slices.Contains(r.sources, r.owners()[0].src) {
		return nil
	}
	c, groupBy, text := r.owners()[0], r.clauses["group"], f.text(r.span)
	switch {
	case groupBy.len() <= 0:
		return doubtful("The statement does not say what to group by.", f.after(r.beforeGroupBy(), " GROUP BY "+text))
	case !f.plainGroups(groupBy):
		return nil
	case f.determined(r.block, groupBy)[c]:
		return sure(f.after(groupBy.to-1, ", "+text))
	}
	return doubtful("Grouping by one more column may split the groups.", f.after(groupBy.to-1, ", "+text))
}

// beforeGroupBy is the token after which GROUP BY belongs.
func (b *block) beforeGroupBy() int { return max(b.clauses["from"].to, b.clauses["where"].to) - 1 }

func (s *statement) plainGroups(groupBy span) bool {
	return s.find(groupBy, "rollup", "cube", "sets", "with") == groupBy.to
}

// determined returns the columns that have one value in each group, so that
// grouping by them as well changes nothing.
func (s *statement) determined(b *block, groupBy span) map[column]bool {
	known := map[column]bool{{}: true}
	for _, sp := range s.split(groupBy, ",") {
		if c, ok := s.columnOf(s.grouped(b, sp)); ok {
			known[c] = true
		}
	}
	pairs := s.innerEqualities(b)
	for size := 0; size != len(known); {
		size = len(known)
		spread(known, pairs)
		for _, src := range b.sources {
			s.followLeftJoin(b, src, known)
			if src.identified(known) {
				for _, c := range src.columns {
					known[column{src, c.Name}] = true
				}
			}
		}
	}
	return known
}

// grouped resolves an entry of GROUP BY that is a position or an alias.
func (s *statement) grouped(b *block, sp span) span {
	if sp.len() != 1 {
		return sp
	}
	if n, err := strconv.Atoi(s.key(sp.from)); err == nil && n > 0 && n <= len(b.items) && !slices.ContainsFunc(b.items, s.isStar) {
		return b.items[n-1].expr
	}
	if r, ok := s.refAt(sp.from); ok && r.missing() {
		if expr, ok := s.aliasFor(r); ok {
			return expr
		}
	}
	return sp
}

func (src *source) identified(known map[column]bool) bool {
	return slices.ContainsFunc(src.unique, func(key []string) bool {
		return !slices.ContainsFunc(key, func(name string) bool { return !known[column{src, name}] })
	})
}

// followLeftJoin learns from an outer join whose condition is only equalities
// with known columns: all rows of a group then find the same partners, or none.
func (s *statement) followLeftJoin(b *block, src *source, known map[column]bool) {
	if src.join != "left" || b.joins("right", "full", "natural") {
		return
	}
	pairs := s.joinEqualities(b, src)
	if len(pairs) != len(s.split(src.on, "and"))+len(src.using) || src.on.any(func(i int) bool { return s.Is(i, "(") && i > src.on.from }) {
		return
	}
	for _, p := range pairs {
		if (p[0].src == src || !known[p[0]]) && (p[1].src == src || !known[p[1]]) || p[0].src != src && p[1].src != src {
			return
		}
	}
	spread(known, pairs)
}

// groupDistinct turns DISTINCT into GROUP BY. The server then accepts just those
// ORDER BY expressions that have one value for each distinct row.
func groupDistinct(f *fault) []step {
	p := f.place(f.at)
	if p.clause != "order" || !f.Is(p.extent.from+1, "distinct") || f.Is(p.extent.from+2, "on") {
		return nil
	}
	groups := func(i int) bool {
		return f.Is(i, "group", "having", "over") || f.isCall(i) && isAggregate(f.name(i)) || f.isUnrepeatable(i)
	}
	if p.extent.any(groups) || slices.ContainsFunc(p.items, f.isStar) || p.sources == nil {
		return nil
	}
	var positions []string
	for n := range p.items {
		positions = append(positions, strconv.Itoa(n+1))
	}
	return sure(f.replace(one(p.extent.from+1), ""), f.after(p.beforeGroupBy(), " GROUP BY "+strings.Join(positions, ", ")))
}
