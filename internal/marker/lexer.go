package marker

import (
	"bytes"
	"regexp"
)

// lexer holds the text that is still to be read. It knows Postgres's comments,
// quotes and words, and nothing of its grammar.
type lexer []byte

const bom = "\ufeff"

func (l *lexer) cut(prefix string) bool {
	if len(*l) < len(prefix) || string((*l)[:len(prefix)]) != prefix {
		return false
	}
	*l = (*l)[len(prefix):]
	return true
}

func (l *lexer) take(n int) []byte {
	taken := (*l)[:n]
	*l = (*l)[n:]
	return taken
}

func (l *lexer) space() {
	for len(*l) > 0 {
		if c := (*l)[0]; c == ' ' || '\t' <= c && c <= '\r' {
			l.take(1)
		} else if !l.cut(bom) {
			return
		}
	}
}

// atEnd reports whether the statement is over.
func (l *lexer) atEnd() bool { return len(*l) == 0 || (*l)[0] == ';' }

func isWordByte(c byte) bool {
	return 'a' <= c|0x20 && c|0x20 <= 'z' || '0' <= c && c <= '9' || c == '_' || c == '$' || c >= 0x80
}

func (l *lexer) word() []byte {
	n := 0
	for n < len(*l) && isWordByte((*l)[n]) {
		n++
	}
	return l.take(n)
}

// keyword reads word, in any letter case, if it comes next.
func (l *lexer) keyword(word string) bool {
	n := len(word)
	if len(*l) < n || (*l)[0]|0x20 != word[0] || len(*l) > n && isWordByte((*l)[n]) || !bytes.EqualFold((*l)[:n], []byte(word)) {
		return false
	}
	l.take(n)
	return true
}

// lineComment reads a -- comment, if one comes next, and returns its text.
func (l *lexer) lineComment() ([]byte, bool) {
	if !l.cut("--") {
		return nil, false
	}
	end := bytes.IndexAny(*l, "\r\n")
	if end < 0 {
		end = len(*l)
	}
	return l.take(end), true
}

// blockComment reads a /* comment */, if a whole one comes next, and returns its text.
func (l *lexer) blockComment() ([]byte, bool) {
	rest := *l
	if !rest.cut("/*") {
		return nil, false
	}
	for depth := 1; depth > 0; {
		switch {
		case len(rest) == 0:
			return nil, false
		case rest.cut("/*"):
			depth++
		case rest.cut("*/"):
			depth--
		default:
			rest.take(1)
		}
	}
	comment := l.take(len(*l) - len(rest))
	return comment[2 : len(comment)-2], true
}

// quoted reads up to the closing quote, or to the end if there is none, and
// returns the text between the quotes as it is written.
func (l *lexer) quoted(backslashes bool) (text []byte, closed bool) {
	quote := l.take(1)[0]
	for i := 0; i < len(*l); i++ {
		switch c := (*l)[i]; {
		case c == '\\' && backslashes, c == quote && i+1 < len(*l) && (*l)[i+1] == quote:
			i++
		case c == quote:
			return l.take(i + 1)[:i], true
		}
	}
	return l.take(len(*l)), false
}

var dollarTag = regexp.MustCompile(`^\$([\pL_][\pL\pN_]*)?\$`)

// skipToken moves past whatever comes next, other than space or a whole comment.
func (l *lexer) skipToken() {
	switch c := (*l)[0]; {
	case c == '\'' || c == '"':
		l.quoted(false)
	case c == '$' && len(*l) > 1 && ((*l)[1] < '0' || (*l)[1] > '9') && dollarTag.Match(*l):
		tag := l.take(len(dollarTag.Find(*l)))
		_, *l, _ = bytes.Cut(*l, tag)
	case c|0x20 == 'e' && len(*l) > 1 && (*l)[1] == '\'':
		l.take(1)
		for more := true; more; more = l.resume() {
			l.quoted(true)
		}
	case l.cut("/*"): // never closed
		*l = nil
	case len(l.word()) == 0:
		l.take(1)
	}
}

// resume moves on to a string that goes on from the last, and so keeps its escapes: one with only a line break before it.
func (l *lexer) resume() bool {
	rest := *l
	for skipped := true; skipped; _, skipped = rest.lineComment() {
		rest.space()
	}
	if !bytes.HasPrefix(rest, []byte("'")) || !bytes.ContainsAny((*l)[:len(*l)-len(rest)], "\r\n") {
		return false
	}
	*l = rest
	return true
}
