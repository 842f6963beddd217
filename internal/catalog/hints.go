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

// hints lists the values that the question names in full, longest first, then
// those that it names in part, as "Zeppelin" does 'Led Zeppelin'.
func hints(shown []excerpt, question string) string {
	var lines []string
	lengths, partial := map[string]int{}, map[string][]string{}
	folded, names := strings.ToLower(question), properNames(question)
	named := ""
	for _, e := range shown {
		for _, c := range e.shown {
			if c.isJSON() {
				continue
			}
			for _, value := range slices.Concat(c.labels, e.values[c].values) {
				lower := strings.ToLower(strings.TrimSpace(value))
				if mentions(folded, lower) && telling(question, value) {
					line := e.hint(c, value)
					lines, lengths[line], named = append(lines, line), len(value), named+"\n"+lower
				}
				for _, name := range names {
					if len(partial[name]) < tooCommon && mentions(lower, name) {
						line := e.hint(c, value)
						partial[name], lengths[line] = append(partial[name], line), len(value)
					}
				}
			}
		}
	}
	lines = best(lines, lengths)
	for _, name := range names {
		found := partial[name]
		if len(found) == tooCommon || mentions(named, name) {
			continue
		}
		slices.SortStableFunc(found, func(a, b string) int { return lengths[a] - lengths[b] })
		for _, line := range found[:min(maxPartial, len(found))] {
			if !slices.Contains(lines, line) {
				lines = append(lines, line)
			}
		}
	}
	return strings.Join(lines[:min(maxHints, len(lines))], "\n")
}

func (e excerpt) hint(c *column, value string) string {
	if strings.HasSuffix(c.typ, "[]") {
		return literal(value) + " = ANY(" + e.name + "." + c.name + ")"
	}
	return e.name + "." + c.name + " = " + literal(value)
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
