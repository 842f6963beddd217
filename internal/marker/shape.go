package marker

import (
	"hash/maphash"
	"slices"
	"unicode/utf8"
)

// Verb returns the first word of text, after any comments and brackets.
func Verb(text []byte) []byte {
	l := lexer(text)
	for l.comments(); l.cut("("); {
		l.comments()
	}
	word := l.word()
	if i := slices.IndexFunc(word, func(c byte) bool { return c >= utf8.RuneSelf }); i >= 0 {
		return word[:i] // it may be a no-break space
	}
	return word
}

// Shape hashes text without its comments and the values of its literals, and so
// that lists of literals in brackets hash alike whatever their length. It allocates nothing.
func Shape(seed maphash.Seed, text []byte) uint64 {
	var sum, afterValue uint64
	var last, beforeLast byte
	depth := 0
	for l := lexer(text); ; {
		if l.comments(); len(l) == 0 {
			return sum
		}
		token := l
		l.skipToken()
		token = token[:len(token)-len(l)]
		kind := token[0]
		switch {
		case '0' <= kind && kind <= '9':
			kind = '0'
		case kind == '(':
			depth++
		case kind == ')':
			depth--
		}
		switch {
		case kind != '0' && kind != '\'' && kind != '$':
			sum = sum*31 + maphash.Bytes(seed, token)
		case depth > 0 && last == ',' && beforeLast == kind:
			sum = afterValue
		default:
			sum = sum*31 + uint64(kind)
			afterValue = sum
		}
		last, beforeLast = kind, last
	}
}
