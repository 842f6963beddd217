package catalog

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// tokens estimates how many tokens a model makes of schema text.
func tokens(text string) int {
	tenths := 0
	for _, r := range text {
		if r < utf8.RuneSelf && !unicode.IsDigit(r) {
			tenths += 3
		} else {
			tenths += 10
		}
	}
	return (tenths + 9) / 10
}

func join[T any](items []T, separator string, text func(T) string) string {
	parts := make([]string, len(items))
	for i, item := range items {
		parts[i] = text(item)
	}
	return strings.Join(parts, separator)
}

func breaksLine(r rune) bool { return unicode.IsControl(r) || r == '\u2028' || r == '\u2029' }

func oneLine(text string) string {
	return strings.Join(strings.FieldsFunc(text, func(r rune) bool { return r == ' ' || breaksLine(r) }), " ")
}

// shorten makes a comment one line of bounded length.
func shorten(comment string) string {
	const maxComment = 160
	runes := []rune(oneLine(comment))
	if len(runes) > maxComment {
		return string(runes[:maxComment]) + "…"
	}
	return string(runes)
}

// escapeBreaks keeps a quoted name or literal on one line, in a spelling that
// Postgres reads as the same text.
func escapeBreaks(quoted string) string {
	if !strings.ContainsFunc(quoted, breaksLine) {
		return quoted
	}
	return "U&" + join([]rune(quoted), "", func(r rune) string {
		if breaksLine(r) || r == '\\' {
			return fmt.Sprintf(`\%04X`, r)
		}
		return string(r)
	})
}

// literal writes a value as a model should type it.
func literal(value string) string {
	return escapeBreaks("'" + strings.ReplaceAll(value, "'", "''") + "'")
}

// unspaced reports whether r is of a script whose words spaces do not delimit.
func unspaced(r rune) bool {
	return r >= 0x0E00 && (r == 'ー' || unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul, unicode.Thai))
}

func inWord(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r) }

// words splits a name or a sentence into lower-case singular words. Unspaced
// scripts give every pair of neighbouring characters.
func words(text string) (out []string) {
	runes, start := []rune(text), 0
	for i, r := range runes {
		switch {
		case !inWord(r):
			start = i + 1
		case endsWord(runes[i:]):
			out = appendWord(out, runes[start:i+1])
			start = i + 1
		}
	}
	return out
}

// endsWord reports whether a word ends after the first of the runes.
func endsWord(r []rune) bool {
	if len(r) == 1 || !inWord(r[1]) || unspaced(r[0]) != unspaced(r[1]) || unicode.IsDigit(r[0]) != unicode.IsDigit(r[1]) {
		return true
	}
	return unicode.IsUpper(r[1]) && (unicode.IsLower(r[0]) || len(r) > 2 && unicode.IsLower(r[2]) && r[2] != 's')
}

func appendWord(out []string, word []rune) []string {
	if !unspaced(word[0]) || len(word) == 1 {
		return append(out, singular(strings.ToLower(string(word))))
	}
	for i := range len(word) - 1 {
		out = append(out, string(word[i:i+2]))
	}
	return out
}

var endings = [][2]string{{"ies", "y"}, {"ie", "y"}, {"sses", "ss"}, {"xes", "x"}, {"ches", "ch"}, {"shes", "sh"}, {"ss", "ss"}, {"s", ""}}

// singular gives a noun and its English plural the same stem.
func singular(word string) string {
	for _, ending := range endings {
		if stem, ok := strings.CutSuffix(word, ending[0]); ok && len(word) > 3 {
			return stem + ending[1]
		}
	}
	return word
}

var filler = newVocabulary(`a all an and any are as at be by can did do does each for from get give had has have how i
	in is it list many me more most much my no not of on or our per show than that the their there they this to us was we
	were what when where which who with`)
