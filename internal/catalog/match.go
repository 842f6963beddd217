package catalog

import (
	"context"
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"pgjury/internal/sqltext"
	"pgjury/internal/words"
)

const (
	maxHints   = 8
	maxPartial = 2  // values offered for a word that is part of them
	tooCommon  = 20 // values that hold a word which tells nothing
)

// Matches are the values that a question names in full, longest first, then
// those that it names in part, as "Zeppelin" does 'Led Zeppelin'.
type Matches struct {
	schema *Schema
	found  []match
	values bool // the model may see them
}

// A match is an enum label or a stored value of a column.
type match struct {
	table        *table
	column       *column
	value, lower string
	part         string // the question's word, if that is not the whole value
}

// hints has a line such as customers.city = 'Oslo' for each match. If values
// may not be shown it has only the question's own words: see Respell.
func (ms Matches) hints() string {
	var lines []string
	for _, m := range ms.found {
		name := m.table.name + "." + m.column.name
		line := name + " = " + literal(m.value)
		switch {
		case strings.HasSuffix(m.column.typ, "[]"):
			line = literal(m.value) + " = ANY(" + name + ")"
		case ms.values || m.column.labels != nil:
		case m.part != "":
			line = name + " ILIKE " + literal("%"+m.part+"%")
		case ms.spelledOnce(m):
			line = name + " = " + literal(m.lower)
		default:
			line = "lower(" + name + ") = " + literal(m.lower)
		}
		if len(lines) < maxHints && !slices.Contains(lines, line) {
			lines = append(lines, line)
		}
	}
	return strings.Join(lines, "\n")
}

// spelledOnce reports whether m's column has no other value that differs from it only in letter case.
func (ms Matches) spelledOnce(m match) bool {
	return !slices.ContainsFunc(ms.found, func(o match) bool { return o.column == m.column && o.lower == m.lower && o.value != m.value })
}

// Respell puts the stored spelling in place of the one that a hint gave, or of an
// enum label's in the wrong case, where it is sure which column is meant.
func (ms Matches) Respell(sql string) string {
	parse := sync.OnceValues(func() (*sqltext.Statement, error) { return sqltext.Parse(sql) })
	return sqltext.Respell(sql, func(column, text string) (string, bool) {
		for _, m := range ms.found {
			hinted := !ms.values && text == m.lower || m.column.labels != nil && strings.ToLower(text) == m.lower
			if m.column.bare != column || m.part != "" || !hinted || !ms.spelledOnce(m) {
				continue
			}
			if statement, err := parse(); err == nil && ms.schema.soleOwner(statement, column) == &m.table.relation {
				return m.value, true
			}
		}
		return "", false
	})
}

// soleOwner returns the one table of the statement that has such a column, or nil.
func (s *Schema) soleOwner(statement *sqltext.Statement, column string) (owner *Relation) {
	for _, source := range statement.Sources {
		switch r := s.resolve(source.Schema, source.Name); {
		case r == nil && !slices.Contains(statement.With, source.Name):
			return nil
		case r == nil || r == owner || !slices.ContainsFunc(r.Columns, func(c Column) bool { return c.Name == column }):
		case owner != nil:
			return nil
		default:
			owner = r
		}
	}
	return owner
}

// Identifies reports whether a column of that name refers to the rows of a table in which the question names a value.
func (ms Matches) Identifies(column string) bool {
	return slices.ContainsFunc(ms.found, func(m match) bool {
		return slices.ContainsFunc(m.table.relation.Links, func(l *Link) bool {
			return l.Parent == &m.table.relation && (slices.Contains(l.Columns, column) || slices.Contains(l.Targets, column))
		})
	})
}

func (s *Schema) lookUp(ctx context.Context, db Querier, shown []excerpt, scores map[*table]float64, r Request) (Matches, error) {
	if err := s.addSamples(ctx, db, shown); err != nil {
		return Matches{}, err
	}
	probed, err := probe(ctx, db, likeliestFirst(shown, scores), r.Question)
	return Matches{s, matches(shown, probed, r.Question), r.Values}, err
}

func byLength(a, b match) int { return len(a.value) - len(b.value) }

func matches(shown []excerpt, probed map[*column][]string, question string) []match {
	var full, partial []match
	folded, names, holding := strings.ToLower(question), properNames(question), map[string][]match{}
	eachValue(shown, probed, func(m match) {
		if words.Mentions(folded, m.lower) && telling(question, m.value) && !slices.Contains(full, m) {
			full = append(full, m)
		}
		for _, m.part = range names {
			if len(holding[m.part]) < tooCommon && words.Mentions(m.lower, m.part) {
				holding[m.part] = append(holding[m.part], m)
			}
		}
	})
	slices.SortStableFunc(full, func(a, b match) int { return byLength(b, a) })
	for _, name := range names {
		found := holding[name]
		if len(found) < tooCommon && !slices.ContainsFunc(full, func(m match) bool { return words.Mentions(m.lower, name) }) {
			slices.SortStableFunc(found, byLength)
			partial = append(partial, found[:min(maxPartial, len(found))]...)
		}
	}
	return append(full, partial...)
}

func eachValue(shown []excerpt, probed map[*column][]string, visit func(match)) {
	for _, e := range shown {
		for _, c := range e.shown {
			if c.isJSON() {
				continue // its sample holds keys
			}
			for _, value := range slices.Concat(c.labels, e.values[c].values, probed[c]) {
				visit(match{table: e.table, column: c, value: value, lower: strings.ToLower(strings.TrimSpace(value))})
			}
		}
	}
}

// telling rules out chance matches: "in" does not name the state 'IN', nor
// "top 3" the code '3'.
func telling(question, value string) bool {
	if len(value) < 3 && !strings.ContainsFunc(value, unicode.IsLetter) {
		return false
	}
	lower := strings.ToLower(value)
	return len(value) > 1 && !words.IsFiller(words.Singular(lower)) || lower != value && words.Mentions(question, value)
}

// properNames returns, in lower case, the question's capitalised words other
// than its first, and its pairs of unspaced characters.
func properNames(question string) (names []string) {
	for i, word := range strings.FieldsFunc(question, func(r rune) bool { return !words.InWord(r) }) {
		first, _ := utf8.DecodeRuneInString(word)
		if i > 0 && len(word) > 2 && unicode.IsUpper(first) && len(words.Terms(word)) > 0 {
			names = append(names, strings.ToLower(word))
		}
	}
	for _, word := range words.Split(question) {
		if runes := []rune(word); len(runes) == 2 && words.Unspaced(runes[0]) {
			names = append(names, word)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(names[:min(words.MaxTerms, len(names))])))
}
