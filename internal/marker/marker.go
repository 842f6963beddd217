// Package marker finds the statements that are meant for the proxy: questions,
// and SET, RESET and SHOW of its settings. It runs on every statement that
// passes, so it decides by the first few tokens and parses no SQL.
package marker

import (
	"bytes"
	"slices"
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
	Fix                  // nl-fix: COMPLAINT, alone or beside SQL
	Call                 // SELECT * FROM nl.ask(QUESTION), whose Text is that argument as written
	Set                  // SET nl.NAME = VALUE
	Reset                // RESET nl.NAME, or SET nl.NAME TO DEFAULT
	Show                 // SHOW nl.NAME
)

// Ours reports whether the proxy answers such a statement itself.
func (k Kind) Ours() bool { return k >= Ask }

// Statement is one statement of a query string.
type Statement struct {
	Kind  Kind
	Text  string // a question or complaint, an nl: comment beside SQL, or a setting's value
	SQL   string // beside a complaint
	Name  string // of a setting, in lower case and without "nl."
	Local bool   // SET LOCAL
}

// First returns Fix if text has a complaint anywhere, and otherwise the kind of
// the first statement that is not Empty. For SQL without markers it allocates
// nothing and reads only the first tokens.
func First(text []byte) Kind {
	if MayComplain(text) && slices.ContainsFunc(Split(text), Statement.Complains) {
		return Fix
	}
	for l := lexer(text); len(l) > 0; l.cut(";") {
		if kind := l.statement().Kind; kind != Empty {
			return kind
		}
	}
	return Empty
}

// MayComplain reports whether text has "fix:" anywhere, far more quickly than a lexer could.
func MayComplain(text []byte) bool {
	for colon := bytes.IndexByte(text, ':'); colon >= 0; colon = bytes.IndexByte(text, ':') {
		before := bytes.TrimSpace(text[:colon])
		if bytes.EqualFold(before[max(0, len(before)-3):], []byte("fix")) {
			return true
		}
		text = text[colon+1:]
	}
	return false
}

// Complains reports whether s is an nl-fix:.
func (s Statement) Complains() bool { return s.Kind == Fix }

// Split returns the statements of text that are not Empty. A complaint takes in
// all the SQL of the text, even past a semicolon, so that none of it is sent.
func Split(text []byte) []Statement {
	var all []Statement
	var sql [][]byte
	for l := lexer(text); len(l) > 0; l.cut(";") {
		l.space()
		start := l
		s := l.statement()
		isSQL := s.Kind == SQL || s.Kind == ResetAll || !l.atEnd()
		for !l.atEnd() {
			l.skipToken()
			if beside := l.comments(); beside.Kind != Empty {
				if s.Text = s.and(beside).Text; beside.Kind == Fix {
					s.Kind = Fix
				}
			}
		}
		if isSQL {
			sql = append(sql, start[:len(start)-len(l)])
		}
		if s.Kind != Empty {
			all = append(all, s)
		}
	}
	if i := slices.IndexFunc(all, Statement.Complains); i >= 0 {
		all[i].SQL = string(bytes.Join(sql, []byte("\n;")))
		all = slices.DeleteFunc(all, func(s Statement) bool { return !s.Kind.Ours() })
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
	if rest := *l; !selects && asked.Kind != Fix {
		if s, ok := rest.setting(); ok {
			*l = rest
			return s
		}
	}
	if rest := *l; selects && asked.Kind != Fix {
		if s, ok := rest.call(); ok {
			*l = rest
			return s
		}
	}
	if asked.Kind != Fix {
		asked.Kind = SQL
	}
	return asked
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
		asked.Kind = max(asked.Kind, kind)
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
	next.Kind, next.Text = max(s.Kind, next.Kind), strings.TrimSpace(s.Text+" "+next.Text)
	return next
}

// marker reads nl:, nl-sql: or nl-fix:, if one comes next.
func (l *lexer) marker() Kind {
	rest, kind := *l, Ask
	if !rest.keyword("nl") {
		return Empty
	}
	if rest.space(); rest.cut("-") {
		switch rest.space(); {
		case rest.keyword("sql"):
			kind = AskSQL
		case rest.keyword("fix"):
			kind = Fix
		default:
			return Empty
		}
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
