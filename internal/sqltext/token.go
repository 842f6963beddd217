// Package sqltext reads SQL as text: its tokens, its tree and the names and
// values in it. It assumes UTF-8 and standard_conforming_strings = on.
package sqltext

import (
	"regexp"
	"slices"
	"strings"
)

// TokenKind is the lexical class of a Token.
type TokenKind int

// The kinds of token.
const (
	Symbol TokenKind = iota // an operator, punctuation or a parameter
	Word
	Number
	String
	QuotedName
	Unterminated // a quote or comment that runs to the end of the text
	blank        // white space or a comment
)

// A Token is a piece of SQL text, as it was written.
type Token struct {
	Kind  TokenKind
	Start int // in bytes
	Text  string
}

// Tokens are those of one text, without white space and comments.
type Tokens []Token

// End is the offset just after the token.
func (t Token) End() int { return t.Start + len(t.Text) }

// Key is the token as the grammar sees it: a word has its ASCII letters folded.
func (t Token) Key() string {
	if t.Kind != Word {
		return t.Text
	}
	return strings.Map(func(r rune) rune {
		if 'A' <= r && r <= 'Z' {
			return r - 'A' + 'a'
		}
		return r
	}, t.Text)
}

// Is reports whether there is a token i and it is one of the words or symbols.
func (ts Tokens) Is(i int, keys ...string) bool {
	return i >= 0 && i < len(ts) && slices.Contains(keys, ts[i].Key())
}

// Terminated reports whether every quote and comment is closed.
func (ts Tokens) Terminated() bool {
	return len(ts) == 0 || ts[len(ts)-1].Kind != Unterminated
}

// Trim drops leading and trailing semicolons.
func (ts Tokens) Trim() Tokens {
	for ts.Is(0, ";") {
		ts = ts[1:]
	}
	for ts.Is(len(ts)-1, ";") {
		ts = ts[:len(ts)-1]
	}
	return ts
}

// Join writes the tokens of sql as spell has them, keeping the white space
// between them but no comment.
func (ts Tokens) Join(sql string, spell func(Token) string) string {
	var b strings.Builder
	for i, t := range ts {
		if i > 0 {
			gap := sql[ts[i-1].End():t.Start]
			if strings.Trim(gap, spaces) != "" {
				gap = " "
			}
			b.WriteString(gap)
		}
		b.WriteString(spell(t))
	}
	return b.String()
}

const (
	spaces        = " \t\n\r\f\v"
	operatorChars = "+-*/<>=~!@#%^&|`?"
	letter        = `A-Za-z_\x{80}-\x{10FFFF}`
)

var (
	dollarQuote = regexp.MustCompile(`^\$([` + letter + `][0-9` + letter + `]*)?\$`)
	// A number takes in any letters after it, which covers 0x1F and 1_000.
	numeral = regexp.MustCompile(`^(\d[\d_]*\.?[\d_]*|\.\d[\d_]*)([eE][-+]\d+)?([` + letter + `][$0-9` + letter + `]*)?`)
	// Two strings with a line break between them are one.
	continuation = regexp.MustCompile(`^[ \t\f\v]*(--[^\n\r]*)?[\n\r]([ \t\n\r\f\v]|--[^\n\r]*[\n\r])*'`)
)

// Lex splits any text by Postgres's rules. Unlike the server's scanner it
// never gives up, since failing statements must be masked too.
func Lex(sql string) Tokens { return lexWith(sql, false) }

// lexWith can also read a backslash in any quotes as an escape, as MySQL does.
func lexWith(sql string, backslashes bool) Tokens {
	var ts Tokens
	for at := 0; at < len(sql); {
		kind, n := scan(sql[at:], backslashes)
		if n < 0 {
			kind, n = Unterminated, len(sql)-at
		}
		if kind != blank {
			ts = append(ts, Token{kind, at, sql[at : at+n]})
		}
		at += n
	}
	return ts
}

// scan returns the kind and length of the first token; -1 if it has no end.
func scan(s string, backslashes bool) (TokenKind, int) {
	starts := func(p string) bool { return len(s) >= len(p) && strings.EqualFold(s[:len(p)], p) }
	switch c := s[0]; {
	case strings.IndexByte(spaces, c) >= 0:
		return blank, 1
	case starts("--"):
		return blank, span(s, func(c byte) bool { return c != '\n' && c != '\r' })
	case starts("/*"):
		return blank, commentEnd(s)
	case c == '\'', starts("e'"), starts("n'"), starts("b'"), starts("x'"), starts("u&'"):
		return String, quoteEnd(s, '\'', backslashes || starts("e"))
	case c == '"', starts(`u&"`):
		return QuotedName, quoteEnd(s, '"', backslashes)
	case isDigit(c), c == '.' && len(s) > 1 && isDigit(s[1]):
		return Number, len(numeral.FindString(s))
	case c == '$':
		return scanDollar(s)
	case isWordByte(c):
		return Word, span(s, isWordByte)
	case starts("::"), starts(":="), starts(".."):
		return Symbol, 2
	}
	return Symbol, max(1, operatorEnd(s))
}

func scanDollar(s string) (TokenKind, int) {
	tag := dollarQuote.FindString(s)
	if tag == "" {
		return Symbol, 1 + span(s[1:], isDigit)
	}
	if n := strings.Index(s[len(tag):], tag); n >= 0 {
		return String, n + 2*len(tag)
	}
	return String, -1
}

func quoteEnd(s string, quote byte, backslashes bool) int {
	for i := strings.IndexByte(s, quote) + 1; i < len(s); i++ {
		switch {
		case s[i] == '\\' && backslashes, s[i] == quote && i+1 < len(s) && s[i+1] == quote:
			i++
		case s[i] == quote:
			more := len(continuation.FindString(s[i+1:]))
			if more == 0 || quote == '"' {
				return i + 1
			}
			i += more
		}
	}
	return -1
}

func commentEnd(s string) int {
	for i, depth := 0, 0; i+1 < len(s); i++ {
		switch s[i : i+2] {
		case "/*":
			depth, i = depth+1, i+1
		case "*/":
			if depth, i = depth-1, i+1; depth == 0 {
				return i + 1
			}
		}
	}
	return -1
}

// operatorEnd takes a whole run of operator characters, up to a comment. The
// server may split signs off its end, as in a=-1.
func operatorEnd(s string) int {
	n := 0
	for n < len(s) && strings.IndexByte(operatorChars, s[n]) >= 0 &&
		!strings.HasPrefix(s[n:], "--") && !strings.HasPrefix(s[n:], "/*") {
		n++
	}
	return n
}

func span(s string, in func(byte) bool) int {
	n := 0
	for n < len(s) && in(s[n]) {
		n++
	}
	return n
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func isWordByte(c byte) bool {
	return 'a' <= c|0x20 && c|0x20 <= 'z' || isDigit(c) || c == '_' || c == '$' || c >= 0x80
}

// pastedSpaces come with SQL from web pages and editors. The server takes them for letters.
var pastedSpaces = strings.NewReplacer("\u00a0", " ", "\u2007", " ", "\u202f", " ", "\u3000", " ", "\u200b", " ", "\ufeff", " ")

// PlainSpaces makes ordinary spaces of no-break ones and byte order marks, other than in quotes.
func PlainSpaces(sql string) string {
	if pastedSpaces.Replace(sql) == sql {
		return sql
	}
	return Lex(sql).Join(sql, func(t Token) string {
		if t.Kind == Word || t.Kind == Number {
			return pastedSpaces.Replace(t.Text)
		}
		return t.Text
	})
}
