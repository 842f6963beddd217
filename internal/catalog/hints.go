package catalog

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	maxHints   = 8
	maxPartial = 2  // values offered for a word that is part of them
	tooCommon  = 20 // values that hold a word which tells nothing
)

// stored is an enum label or a sampled value of a column.
type stored struct {
	table        *table
	column       *column
	value, lower string
}

func (s stored) hint() string {
	name := s.table.name + "." + s.column.name
	if strings.HasSuffix(s.column.typ, "[]") {
		return literal(s.value) + " = ANY(" + name + ")"
	}
	return name + " = " + literal(s.value)
}

func byLength(a, b stored) int { return len(a.value) - len(b.value) }

// hints lists the values that the question names in full, longest first, then
// those that it names in part, as "Zeppelin" does 'Led Zeppelin'.
func hints(shown []excerpt, question string) string {
	var full, partial []stored
	folded, names, holding := strings.ToLower(question), properNames(question), map[string][]stored{}
	eachValue(shown, func(s stored) {
		if mentions(folded, s.lower) && telling(question, s.value) {
			full = append(full, s)
		}
		for _, name := range names {
			if len(holding[name]) < tooCommon && mentions(s.lower, name) {
				holding[name] = append(holding[name], s)
			}
		}
	})
	slices.SortStableFunc(full, func(a, b stored) int { return byLength(b, a) })
	for _, name := range names {
		found := holding[name]
		if len(found) == tooCommon || slices.ContainsFunc(full, func(s stored) bool { return mentions(s.lower, name) }) {
			continue
		}
		slices.SortStableFunc(found, byLength)
		found = slices.DeleteFunc(found[:min(maxPartial, len(found))], func(s stored) bool { return slices.Contains(partial, s) })
		partial = append(partial, found...)
	}
	all := slices.Concat(full, partial)
	return join(all[:min(maxHints, len(all))], "\n", stored.hint)
}

func eachValue(shown []excerpt, visit func(stored)) {
	for _, e := range shown {
		for _, c := range e.shown {
			if c.isJSON() {
				continue // its sample holds keys
			}
			for _, value := range slices.Concat(c.labels, e.values[c].values) {
				visit(stored{e.table, c, value, strings.ToLower(strings.TrimSpace(value))})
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
	return len(value) > 1 && filler.match(singular(strings.ToLower(value))) < 1 || strings.ToLower(value) != value && mentions(question, value)
}

// properNames returns, in lower case, the question's capitalised words other
// than its first, and its pairs of unspaced characters.
func properNames(question string) (names []string) {
	for i, word := range strings.FieldsFunc(question, func(r rune) bool { return !inWord(r) }) {
		first, _ := utf8.DecodeRuneInString(word)
		if i > 0 && len(word) > 2 && unicode.IsUpper(first) && len(terms(word)) > 0 {
			names = append(names, strings.ToLower(word))
		}
	}
	for _, word := range words(question) {
		if runes := []rune(word); len(runes) == 2 && unspaced(runes[0]) {
			names = append(names, word)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(names[:min(maxTerms, len(names))])))
}

// mentions reports whether phrase occurs in text other than inside a word.
func mentions(text, phrase string) bool {
	for from := 0; phrase != ""; {
		i := strings.Index(text[from:], phrase)
		if i < 0 {
			break
		}
		start, end := from+i, from+i+len(phrase)
		if !joined(text[:start], phrase) && !joined(phrase, text[end:]) {
			return true
		}
		from = start + 1
	}
	return false
}

// joined reports whether a word runs on from left into right.
func joined(left, right string) bool {
	a, _ := utf8.DecodeLastRuneInString(left)
	b, _ := utf8.DecodeRuneInString(right)
	return inWord(a) && inWord(b) && !unspaced(a) && !unspaced(b)
}
