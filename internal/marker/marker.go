// Package marker finds the statements that are meant for the proxy: questions,
// and SET, RESET and SHOW of its settings. It runs on every statement that
// passes, so it decides by the first few tokens and parses no SQL.
package marker

import (
	"bytes"
	"strings"
)

// Kind is what a statement asks for.
type Kind int

// The kinds of statement.
const (
	Empty    Kind = iota // only space and ordinary comments
	SQL                  // the server's business
	ResetAll             // RESET ALL or DISCARD ALL: the server's and ours
	Ask                  // nl: QUESTION
	AskSQL               // nl-sql: QUESTION
	Set                  // SET nl.NAME = VALUE
	Reset                // RESET nl.NAME, or SET nl.NAME TO DEFAULT
	Show                 // SHOW nl.NAME
)

// Ours reports whether the proxy answers such a statement itself.
func (k Kind) Ours() bool { return k >= Ask }

// Statement is one statement of a query string.
type Statement struct {
	Kind  Kind
	Text  string // a question, an nl: comment beside SQL, or a setting's value
	Name  string // of a setting, in lower case and without "nl."
	Local bool   // SET LOCAL
}

// First returns the kind of the first statement that is not Empty. For SQL
// without markers it allocates nothing and reads only the first tokens.
func First(text []byte) Kind {
	for l := lexer(text); len(l) > 0; l.cut(";") {
		if kind := l.statement().Kind; kind != Empty {
			return kind
		}
	}
	return Empty
}

// Split returns the statements of text that are not Empty.
func Split(text []byte) []Statement {
	var all []Statement
	for l := lexer(text); len(l) > 0; l.cut(";") {
		s := l.statement()
		for ; !l.atEnd(); s.Text += l.comments().Text {
			l.skipToken()
		}
		if s.Kind != Empty {
			all = append(all, s)
		}
	}
	return all
}

// statement reads as much of a statement as it takes to tell its kind.
func (l *lexer) statement() Statement {
	asked := l.comments()
	selects := l.keyword("select")
	if selects {
		asked = asked.and(l.comments())
	}
	if kind := l.marker(); kind != Empty {
		// A bare question is prose to the end: its quotes and semicolons mean nothing.
		return Statement{Kind: kind, Text: tidy(l.take(len(*l)))}
	}
	if l.atEnd() && (asked.Kind != Empty || !selects) {
		return asked
	}
	if rest := *l; !selects {
		if s, ok := rest.setting(); ok {
			*l = rest
			return s
		}
	}
	return Statement{Kind: SQL, Text: asked.Text}
}

// comments skips space and comments, and returns the question in them, if any.
func (l *lexer) comments() (asked Statement) {
	var text []byte
	continues := false // the last comment was a line of a question
	for {
		l.space()
		body, isLine := l.lineComment()
		if !isLine {
			var ok bool
			if body, ok = l.blockComment(); !ok {
				break
			}
		}
		comment := lexer(body)
		comment.space()
		kind := comment.marker()
		if kind != Empty {
			asked.Kind = kind
		}
		included := kind != Empty || continues && isLine
		if included {
			text = append(append(text, bytes.TrimSpace(comment)...), '\n')
		}
		continues = included && isLine
	}
	if asked.Kind != Empty {
		asked.Text = tidy(text)
	}
	return asked
}

func (s Statement) and(next Statement) Statement {
	if next.Kind == Empty {
		return s
	}
	next.Text = strings.TrimSpace(s.Text + " " + next.Text)
	return next
}

// marker reads nl: or nl-sql:, if one comes next.
func (l *lexer) marker() Kind {
	rest, kind := *l, Ask
	if !rest.keyword("nl") {
		return Empty
	}
	if rest.space(); rest.cut("-") {
		if rest.space(); !rest.keyword("sql") {
			return Empty
		}
		kind = AskSQL
	}
	if rest.space(); rest.cut("::") || !rest.cut(":") { // nl::text is a cast
		return Empty
	}
	*l = rest
	return kind
}

// tidy makes a question read the same however its lines were broken. It works
// on bytes, since the client's encoding may not be UTF-8.
func tidy(question []byte) string {
	var lines []string
	for line := range strings.FieldsFuncSeq(string(question), func(r rune) bool { return r == '\r' || r == '\n' }) {
		if line = strings.Trim(line, " \t"); line != "" {
			lines = append(lines, line)
		}
	}
	return strings.TrimRight(strings.Join(lines, " "), "; \t")
}
