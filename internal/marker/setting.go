package marker

import (
	"bytes"
	"regexp"
	"strings"
)

// setting reads a whole SET, RESET or SHOW of an nl. name, or a RESET ALL.
func (l *lexer) setting() (s Statement, ok bool) {
	switch {
	case l.token("set"):
		s.Kind = Set
		s.Local = !l.token("session") && l.token("local")
	case l.token("show"):
		s.Kind = Show
	case l.token("discard"):
		return Statement{Kind: ResetAll}, l.token("all")
	case !l.token("reset"):
		return s, false
	case l.token("all"):
		return Statement{Kind: ResetAll}, true
	default:
		s.Kind = Reset
	}
	if s.Name, ok = l.settingName(); ok && s.Kind == Set {
		ok = l.assignment(&s)
	}
	l.comments()
	return s, ok && l.atEnd()
}

// token reads a keyword and the space and comments after it.
func (l *lexer) token(word string) bool {
	if !l.keyword(word) {
		return false
	}
	l.comments()
	return true
}

// settingName reads nl.NAME, in whose parts Postgres ignores case even when they are quoted.
func (l *lexer) settingName() (string, bool) {
	name := l.identifier()
	switch {
	case bytes.EqualFold(name, []byte("nl")) && l.cut("."):
		name = l.identifier()
	case len(name) > 3 && bytes.EqualFold(name[:3], []byte("nl.")):
		name = name[3:]
	default:
		return "", false
	}
	return strings.ToLower(string(name)), len(name) > 0
}

func (l *lexer) identifier() []byte {
	l.comments()
	name := l.word()
	if len(name) == 0 && len(*l) > 0 && (*l)[0] == '"' {
		name, _ = l.quoted(false)
	}
	l.comments()
	return name
}

func (l *lexer) assignment(s *Statement) bool {
	if !l.keyword("to") && !l.cut("=") {
		return false
	}
	if l.comments(); l.token("default") {
		s.Kind = Reset
		return true
	}
	if len(*l) > 0 && ((*l)[0] == '\'' || (*l)[0] == '"') {
		value, closed := l.quoted(false)
		s.Text = string(value)
		return closed
	}
	s.Text = string(l.take(len(bareValue.Find(*l))))
	return s.Text != ""
}

var bareValue = regexp.MustCompile(`^[-+]?[\w.]+`)
