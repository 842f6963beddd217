package dialect

import (
	"slices"
	"strings"

	"pgjury/internal/sqltext"
)

const (
	maxOutput = 32 << 10 // bytes of one rewritten expression, or of the statement
	maxWork   = 1 << 20  // bytes written by all the edits of one reading
	maxDepth  = 200
)

// A source is a statement's tokens and the edits made to them. A range of
// tokens is from its first to just after its last.
type source struct {
	sql    string
	tokens sqltext.Tokens
	keys   []string
	closer []int  // for each ( or [, the token that closes it
	edits  []edit // by first token; an outer edit hides those within it
	work   int
}

type edit struct {
	to   int
	text string
}

// newSource fails unless sql is one statement with everything closed.
func newSource(sql string) (*source, bool) {
	tokens := lex(sql)
	if !tokens.Terminated() {
		return nil, false
	}
	tokens = tokens.Trim()
	n := len(tokens)
	s := &source{sql: sql, tokens: tokens, keys: make([]string, n), closer: make([]int, n), edits: make([]edit, n)}
	var open []int
	for i, token := range tokens {
		s.keys[i] = token.Key()
		switch s.keys[i] {
		case ";":
			return nil, false
		case "(", "[":
			open = append(open, i)
		case ")", "]":
			last := len(open) - 1
			if last < 0 || (s.keys[open[last]] == "(") != (s.keys[i] == ")") {
				return nil, false
			}
			s.closer[open[last]], open = i, open[:last]
		}
	}
	return s, n > 0 && len(open) == 0
}

func (s *source) reset() {
	clear(s.edits)
	s.work = 0
}

func (s *source) giveUp()         { s.work = maxWork + 1 }
func (s *source) exhausted() bool { return s.work > maxWork }

func (s *source) key(i int) string {
	if i < 0 || i >= len(s.keys) {
		return ""
	}
	return s.keys[i]
}

func (s *source) is(i int, keys ...string) bool {
	key := s.key(i)
	return slices.Contains(keys, key)
}

func (s *source) has(i int, kind sqltext.TokenKind) bool {
	return i >= 0 && i < len(s.tokens) && s.tokens[i].Kind == kind
}

// skip returns the token after i, or after the brackets that i opens.
func (s *source) skip(i int) int { return max(i, s.closer[i]) + 1 }

// find returns the first of the keys outside brackets, or else to.
func (s *source) find(from, to int, keys ...string) int {
	for i := from; i < to; i = s.skip(i) {
		if s.is(i, keys...) {
			return i
		}
	}
	return to
}

func (s *source) replace(from, to int, text string) {
	if s.work += len(text); len(text) > maxOutput {
		s.giveUp()
	}
	if !s.exhausted() && from < to {
		s.edits[from] = edit{to, text}
	}
}

// text returns a range of tokens as edited, with the comments and space within it.
func (s *source) text(from, to int) string {
	if s.exhausted() {
		return ""
	}
	var b strings.Builder
	edited := false
	for i := from; i < to; {
		piece, next := s.tokens[i].Text, i+1
		e := s.edits[i]
		if e.to > 0 {
			piece, next = e.text, e.to
		}
		if i > from {
			gap := s.sql[s.tokens[i-1].End():s.tokens[i].Start]
			if gap == "" && (edited || e.to > 0) && wouldFuse(b.String(), piece) {
				gap = " "
			}
			b.WriteString(gap)
		}
		b.WriteString(piece)
		i, edited = next, e.to > 0
	}
	return b.String()
}

func wouldFuse(left, right string) bool {
	if left == "" || right == "" {
		return false
	}
	sticky := func(c byte) bool { return isWordByte(c) || c == '"' || c == '\'' }
	return sticky(left[len(left)-1]) && sticky(right[0])
}

// String is the whole statement as edited.
func (s *source) String() string {
	n := len(s.tokens)
	body := s.text(0, n)
	if len(body) > maxOutput {
		s.giveUp()
	}
	return s.sql[:s.tokens[0].Start] + body + s.sql[s.tokens[n-1].End():]
}
