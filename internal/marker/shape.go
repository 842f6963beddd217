package marker

import "hash/maphash"

// Verb returns the first word of text, after any comments and brackets.
func Verb(text []byte) []byte {
	l := lexer(text)
	for l.comments(); l.cut("("); {
		l.comments()
	}
	return l.word()
}

// Shape hashes text without its comments and literals, and so that lists of
// literals hash alike whatever their length. It allocates nothing.
func Shape(seed maphash.Seed, text []byte) (sum uint64) {
	afterValue := false
	for l := lexer(text); ; {
		if l.comments(); len(l) == 0 {
			return sum
		}
		rest := l
		l.skipToken()
		c := rest[0]
		isValue := c == '\'' || c == '$' || '0' <= c && c <= '9'
		if !isValue && (c != ',' || !afterValue) {
			sum = sum*31 + maphash.Bytes(seed, rest[:len(rest)-len(l)])
		}
		afterValue = isValue
	}
}
