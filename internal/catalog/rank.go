package catalog

import (
	"cmp"
	"math"
	"slices"

	"pgjury/internal/words"
)

const (
	// MaxOffered is the most tables that are shown of a schema that does not fit.
	MaxOffered = 15

	leading = 4 // of the best tables, whose neighbours and join paths are offered too

	commentWeight = 0.3 // against a column's name
)

func (s *Schema) buildIndex() *words.Index[*table] {
	var index words.Index[*table]
	for _, t := range s.tables {
		// One word of a long name, or one column of many, says less about a table.
		index.AddName(t, t.relation.Name, 3/math.Sqrt(float64(max(1, len(words.Split(t.relation.Name))))))
		index.AddText(t, t.comment, commentWeight)
		index.AddName(t, t.relation.Schema, commentWeight)
		for _, c := range t.columns {
			index.AddName(t, c.bare, 1)
			index.AddText(t, c.comment, commentWeight)
			index.AddText(t, join(c.labels, " ", func(label string) string { return label }), 1)
		}
	}
	return &index
}

// HasWord reports whether a term is in the name of a table or column.
func (s *Schema) HasWord(term string) bool { return s.index().Strongest(term) > commentWeight }

// rank returns the tables to offer and then the others, each most relevant first.
func (s *Schema) rank(scores map[*table]float64) (offered, others []*table) {
	ranked := best(s.tables, scores)
	var joined []*Relation
	offer := func(t *table) {
		if t != nil && len(offered) < MaxOffered && !slices.Contains(offered, t) {
			offered, joined = append(offered, t), append(joined, &t.relation)
		}
	}
	for i, t := range ranked[:min(MaxOffered, len(ranked))] {
		if i > 0 && scores[t] <= scores[ranked[0]]/20 { // it would only cost time
			break
		}
		if i < leading {
			route, _ := Route(joined, &t.relation)
			for _, l := range route {
				offer(l.Child.table)
				offer(l.Parent.table)
			}
		}
		offer(t)
	}
	return offered, slices.DeleteFunc(ranked, func(t *table) bool { return slices.Contains(offered, t) })
}

// score rates tables by the terms in them and in their neighbours. A question
// seldom spans schemas, so it also counts how much of it a table's schema covers.
func (s *Schema) score(terms []string) map[*table]float64 {
	scores, covers, sizes := map[*table]float64{}, map[string]float64{}, map[string]float64{}
	for _, t := range s.tables {
		sizes[t.relation.Schema]++
	}
	for _, term := range terms {
		strongest := map[string]float64{}
		for t, hit := range s.index().Find(term, len(s.tables)) {
			scores[t] += hit
			strongest[t.relation.Schema] = max(strongest[t.relation.Schema], hit)
		}
		for schema, hit := range strongest {
			covers[schema] += hit / math.Pow(sizes[schema], 0.1) // a large one has every word somewhere
		}
	}
	for _, t := range s.tables {
		if schema := t.relation.Schema; sizes[schema] <= MaxOffered {
			scores[t] += covers[schema] / 3
		}
		scores[t] *= covers[t.relation.Schema] * covers[t.relation.Schema]
	}
	shares := map[*table]float64{}
	for _, leader := range best(s.tables, scores)[:min(leading, len(s.tables))] {
		for _, l := range leader.relation.Links {
			t := l.Other(&leader.relation).table
			shares[t] = max(shares[t], scores[leader]/max(4, math.Sqrt(float64(len(leader.relation.Links)))))
		}
	}
	for t, share := range shares {
		scores[t] += share
	}
	return scores
}

// rankColumns puts first the columns that the terms name, then keys, then the rest.
func rankColumns(t *table, terms []string) []*column {
	var index words.Index[*column]
	scores := map[*column]float64{}
	for _, c := range t.columns {
		index.AddName(c, c.bare, 1)
		index.AddText(c, c.comment, commentWeight)
		if c.inKey {
			scores[c] = 0.2
		}
	}
	for _, term := range terms {
		hits := index.Find(term, len(t.columns))
		for c, hit := range hits {
			scores[c] += hit / float64(len(hits))
		}
	}
	return best(t.columns, scores)
}

// best returns items by falling score, equals in their given order.
func best[T comparable, N cmp.Ordered](items []T, scores map[T]N) []T {
	return slices.SortedStableFunc(slices.Values(items), func(a, b T) int { return cmp.Compare(scores[b], scores[a]) })
}
