// Package words cuts names and questions into words that can be matched.
package words

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Unspaced reports whether r is of a script whose words spaces do not delimit.
func Unspaced(r rune) bool {
	return r >= 0x0E00 && (r == 'ー' || unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul, unicode.Thai))
}

// InWord reports whether r can be part of a word.
func InWord(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r) }

// Split cuts a name or a sentence into lower-case singular words. Unspaced
// scripts give every pair of neighbouring characters.
func Split(text string) (out []string) {
	runes, start := []rune(text), 0
	for i, r := range runes {
		switch {
		case !InWord(r):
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
	if len(r) == 1 || !InWord(r[1]) || Unspaced(r[0]) != Unspaced(r[1]) || unicode.IsDigit(r[0]) != unicode.IsDigit(r[1]) {
		return true
	}
	return unicode.IsUpper(r[1]) && (unicode.IsLower(r[0]) || len(r) > 2 && unicode.IsLower(r[2]) && r[2] != 's')
}

func appendWord(out []string, word []rune) []string {
	if !Unspaced(word[0]) || len(word) == 1 {
		return append(out, Singular(strings.ToLower(string(word))))
	}
	for i := range len(word) - 1 {
		out = append(out, string(word[i:i+2]))
	}
	return out
}

var endings = [][2]string{{"ies", "y"}, {"ie", "y"}, {"sses", "ss"}, {"xes", "x"}, {"ches", "ch"}, {"shes", "sh"}, {"ss", "ss"}, {"s", ""}}

// Singular gives a noun and its English plural the same stem.
func Singular(word string) string {
	for _, ending := range endings {
		if stem, ok := strings.CutSuffix(word, ending[0]); ok && len(word) > 3 {
			return stem + ending[1]
		}
	}
	return word
}

var fillers = Split(`a all an and any are as at be by can did do does each for from get give had has have how i
	in is it list many me more most much my no not of on or our per show than that the their there they this to us was we
	were what when where which who with`)

// IsFiller reports whether a word from Split says nothing about the subject.
func IsFiller(word string) bool { return slices.Contains(fillers, word) }

// MaxTerms is the most words of a question that count.
const MaxTerms = 256

// Terms returns the distinct words of a question that could be part of a name.
func Terms(question string) (out []string) {
	all := Split(question)
	for _, r := range question {
		if Unspaced(r) {
			all = append(all, string(r)) // a name may be a single character
		}
	}
	for _, word := range all {
		if len(out) < MaxTerms && !IsFiller(word) && !slices.Contains(out, word) {
			out = append(out, word)
		}
	}
	return out
}

// Mentions reports whether phrase occurs in text other than inside a word.
func Mentions(text, phrase string) bool {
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
	return InWord(a) && InWord(b) && !Unspaced(a) && !Unspaced(b)
}
