package catalog

import (
	"cmp"
	"math"
	"slices"
	"strings"
)

const (
	maxColumns  = 40  // shown of one table, when the schema does not fit
	maxTerms    = 256 // of a question, that count towards relevance
	minFragment = 4   // bytes of a word that is looked for inside longer ones
)

// vocabulary is a list of words, with a space on both sides of each.
type vocabulary string

func newVocabulary(text string) vocabulary {
	return vocabulary(" " + strings.Join(words(text), " ") + " ")
}

// match is 1 if term is one of the words, and less if it is part of one, as
// "order" is of "salesorderheader".
func (v vocabulary) match(term string) float64 {
	switch {
	case !strings.Contains(string(v), term):
		return 0
	case strings.Contains(string(v), " "+term+" "):
		return 1
	case len(term) >= minFragment:
		return 0.7
	}
	return 0
}

func (t *table) index() {
	for _, c := range t.columns {
		c.words = newVocabulary(c.name + " " + c.comment + " " + strings.Join(c.labels, " "))
	}
	t.nameWords = newVocabulary(t.name)
	t.otherWords = newVocabulary(t.comment) + vocabulary(join(t.columns, "", func(c *column) string { return string(c.words) }))
}

// terms returns the distinct words of a question that could be part of a name.
func terms(question string) (out []string) {
	all := words(question)
	for _, r := range question {
		if unspaced(r) {
			all = append(all, string(r)) // a name may be a single character
		}
	}
	for _, word := range all {
		if len(out) < maxTerms && filler.match(word) < 1 && !slices.Contains(out, word) {
			out = append(out, word)
		}
	}
	return out
}

// choose returns the tables to show, in the schema's order, and the others,
// most relevant first.
func (s *Schema) choose(question string) (shown []excerpt, others []*table) {
	if s.tokens <= s.Budget {
		for _, t := range s.tables {
			shown = append(shown, whole(t))
		}
		return shown, nil
	}
	asked := terms(question)
	scores := s.score(asked)
	room := s.Budget * 2 / 3 // the rest is for examples and the other tables' names
	ranked := best(s.tables, scores)
	for i, t := range ranked {
		// A table far less relevant than the best would only cost time.
		if room > 0 && scores[t] >= scores[ranked[0]]/8 {
			e := narrow(t, asked, room)
			if cost := tokens(e.render(noExamples)); cost <= room || i == 0 {
				shown, room = append(shown, e), room-cost
				continue
			}
			room -= s.Budget / 100 // give up after a few misfits
		}
		others = append(others, t)
	}
	slices.SortFunc(shown, func(a, b excerpt) int { return slices.Index(s.tables, a.table) - slices.Index(s.tables, b.table) })
	return shown, others
}

// score rates tables by the terms in them: rare terms count most, names more
// than columns, and short names more than long. Tables joined to the leaders by
// a foreign key share in their scores.
func (s *Schema) score(asked []string) map[*table]float64 {
	scores := map[*table]float64{}
	for _, term := range asked {
		hits := map[*table]float64{}
		for _, t := range s.tables {
			length := float64(len(t.nameWords) - 2)
			if hit := max(t.nameWords.match(term)*(2+4*float64(len(term))/max(length, 1)), t.otherWords.match(term)); hit > 0 {
				hits[t] = hit
			}
		}
		for t, hit := range hits {
			scores[t] += hit * math.Log(1+float64(len(s.tables))/float64(len(hits)))
		}
	}
	shares := map[*table]float64{}
	for _, leader := range best(s.tables, scores)[:min(3, len(s.tables))] {
		for _, t := range leader.linked {
			shares[t] = min(shares[t]+scores[leader]/3, max(shares[t], scores[leader]/2))
		}
	}
	for t, share := range shares {
		scores[t] += share
	}
	return scores
}

// narrow keeps those columns of a wide table that the question names, then its
// keys, then the first of the rest.
func narrow(t *table, asked []string, room int) excerpt {
	scores := map[*column]float64{}
	for _, term := range asked {
		hits := slices.DeleteFunc(slices.Clone(t.columns), func(c *column) bool { return c.words.match(term) == 0 })
		for _, c := range hits {
			scores[c] += c.words.match(term) / float64(len(hits))
		}
	}
	for _, c := range t.columns {
		if c.inKey {
			scores[c] += 0.2
		}
	}
	ranked, e := best(t.columns, scores), whole(t)
	for n := maxColumns; ; n /= 2 {
		kept := ranked[:min(n, len(ranked))]
		e.shown = slices.DeleteFunc(slices.Clone(t.columns), func(c *column) bool { return !slices.Contains(kept, c) })
		if n <= maxColumns/4 || tokens(e.render(noExamples)) <= room {
			return e
		}
	}
}

// best returns items by falling score, equals in their given order.
func best[T comparable, N cmp.Ordered](items []T, scores map[T]N) []T {
	return slices.SortedStableFunc(slices.Values(items), func(a, b T) int { return cmp.Compare(scores[b], scores[a]) })
}
