package repair

import (
	"slices"
	"sort"
	"strings"
	"sync"

	"pgjury/internal/catalog"
	"pgjury/internal/sqltext"
)

// A statement is SQL that need not parse, read as far as it makes sense.
// Its methods take any index: there is an empty token outside the text.
type statement struct {
	sqltext.Tokens // with words in lower case

	sql     string
	schema  *catalog.Schema // may be nil where only labels matter
	mates   []int           // for a bracket, the other one; len(Tokens) if it is never closed
	around  []int           // for each token and for the end, the innermost open bracket or -1
	places  []place
	blocks  []*block
	queries map[int]*block // the first block within a bracket
	top     *block         // the one that names the output, or nil

	quotesNames func() bool // hasQuotedNames, worked out once
}

// A span is the tokens from one index up to, but without, another.
type span struct{ from, to int }

func one(i int) span           { return span{i, i + 1} }
func (sp span) len() int       { return sp.to - sp.from }
func (sp span) has(i int) bool { return sp.from <= i && i < sp.to }

func read(schema *catalog.Schema, sql string) *statement {
	s := &statement{Tokens: sqltext.Lex(sql).Trim(), sql: sql, schema: schema, queries: map[int]*block{}}
	s.mates, s.places = make([]int, len(s.Tokens)), make([]place, len(s.Tokens))
	open := []int{-1}
	for i, t := range s.Tokens {
		if key := t.Key(); len(key) == len(t.Text) { // invalid UTF-8 would grow, and move the token's end
			s.Tokens[i].Text = key
		}
		s.mates[i] = i
		s.around = append(s.around, open[len(open)-1])
		if s.Is(i, "(", "[") {
			open, s.mates[i] = append(open, i), len(s.Tokens)
		} else if last := len(open) - 1; last > 0 && s.Is(i, ")", "]") {
			s.mates[i], s.mates[open[last]], open = open[last], i, open[:last]
		}
	}
	s.around = append(s.around, open[len(open)-1])
	s.quotesNames = sync.OnceValue(s.hasQuotedNames)
	s.top = s.readQuery(span{0, len(s.Tokens)}, nil, nil)
	return s
}

func (s *statement) token(i int) sqltext.Token {
	if i < 0 || i >= len(s.Tokens) {
		return sqltext.Token{Start: len(s.sql)}
	}
	return s.Tokens[i]
}

func (s *statement) key(i int) string             { return s.token(i).Text }
func (s *statement) kind(i int) sqltext.TokenKind { return s.token(i).Kind }

// Is is Tokens.Is without the folding, which read has done once.
func (s *statement) Is(i int, keys ...string) bool { return slices.Contains(keys, s.key(i)) }

// name is token i without its double quotes.
func (s *statement) name(i int) string {
	text := s.key(i)
	if s.kind(i) == sqltext.QuotedName && text[0] == '"' {
		return strings.ReplaceAll(text[1:len(text)-1], `""`, `"`)
	}
	return text
}

func (s *statement) isName(i int) bool {
	return s.kind(i) == sqltext.QuotedName || s.kind(i) == sqltext.Word && (!reserved[s.key(i)] || s.Is(i-1, "."))
}

func (s *statement) isCall(i int) bool {
	return s.Is(i+1, "(") && (s.isName(i) && !connectives[s.key(i)] || s.Is(i, "cast", "left", "right"))
}

func (s *statement) isLiteral(i int) bool {
	return s.kind(i) == sqltext.Number || s.kind(i) == sqltext.String || s.isParameter(i)
}

func (s *statement) isParameter(i int) bool {
	return s.kind(i) == sqltext.Symbol && strings.HasPrefix(s.key(i), "$")
}

// endsOperand reports whether an expression can end with token i.
func (s *statement) endsOperand(i int) bool {
	return s.isName(i) && !connectives[s.key(i)] || s.isLiteral(i) || valueWords[s.key(i)] || s.Is(i, ")", "]", "end")
}

// next is the index after token i, or after the brackets that it opens.
func (s *statement) next(i int) int {
	if s.Is(i, "(", "[") {
		return min(s.mates[i]+1, len(s.Tokens))
	}
	return i + 1
}

// inside is what the bracket at i encloses.
func (s *statement) inside(i int) span { return span{i + 1, s.mates[i]} }

// enclosing is the index of the innermost bracket around token i, or -1.
func (s *statement) enclosing(i int) int { return s.around[min(max(i, 0), len(s.Tokens))] }

// bare strips the brackets around an expression, but not those of a subquery.
func (s *statement) bare(sp span) span {
	for s.Is(sp.from, "(") && s.mates[sp.from] == sp.to-1 && s.queries[sp.from] == nil {
		sp = s.inside(sp.from)
	}
	return sp
}

// find is the first of the keys in sp outside brackets and CASE, or sp.to.
func (s *statement) find(sp span, keys ...string) int {
	for i, cases := sp.from, 0; i < sp.to; i = s.next(i) {
		switch {
		case s.Is(i-1, ".", "as"):
		case s.Is(i, "case"):
			cases++
		case s.Is(i, "end") && cases > 0:
			cases--
		case cases == 0 && s.Is(i, keys...):
			return i
		}
	}
	return sp.to
}

// split cuts sp at each of the keys that find sees, and drops empty parts.
func (s *statement) split(sp span, keys ...string) (parts []span) {
	for sp.len() > 0 {
		at := s.find(sp, keys...)
		if at > sp.from {
			parts = append(parts, span{sp.from, at})
		}
		sp.from = at + 1
	}
	return parts
}

// any reports whether test holds for some token of sp, at any depth.
func (sp span) any(test func(i int) bool) bool {
	for i := sp.from; i < sp.to; i++ {
		if test(i) {
			return true
		}
	}
	return false
}

func (s *statement) whole() span { return span{0, len(s.Tokens)} }

// text is sp as it was written.
func (s *statement) text(sp span) string {
	if sp.len() <= 0 {
		return ""
	}
	return s.sql[s.token(sp.from).Start:s.token(sp.to-1).End()]
}

// tokenAt is the index of the token at or after a byte offset.
func (s *statement) tokenAt(offset int) int {
	return sort.Search(len(s.Tokens), func(i int) bool { return s.Tokens[i].End() > offset })
}

// offset turns the position of an error into bytes.
func offset(sql string, position int) int {
	for at := range sql {
		if position--; position <= 0 {
			return at
		}
	}
	return len(sql)
}

// An edit replaces a range of bytes.
type edit struct {
	start, end int
	text       string
}

func (s *statement) replace(sp span, text string) edit {
	e := edit{s.token(sp.from).Start, s.token(sp.to - 1).End(), text}
	// A quote or a comma may be all that parts the token from a word or a string.
	if s.kind(sp.from-1) != sqltext.Symbol && s.token(sp.from-1).End() == e.start {
		e.text = " " + e.text
	}
	if s.kind(sp.to) != sqltext.Symbol && s.token(sp.to).Start == e.end && text != "" {
		e.text += " "
	}
	return e
}

func (s *statement) after(i int, text string) edit {
	end := s.token(i).End()
	if s.kind(i+1) != sqltext.Symbol && s.token(i+1).Start == end {
		text += " "
	}
	return edit{end, end, text}
}

// apply makes the edits, but none that overlaps an earlier one.
func (s *statement) apply(edits []edit) string {
	var b strings.Builder
	done := 0
	slices.SortStableFunc(edits, func(a, b edit) int { return a.start - b.start })
	for _, e := range edits {
		if e.start >= done {
			b.WriteString(s.sql[done:e.start])
			b.WriteString(e.text)
			done = e.end
		}
	}
	return b.String() + s.sql[done:]
}

// shift says where the edits move a byte offset.
func shift(offset int, edits []edit) int {
	moved := offset
	for _, e := range edits {
		if e.end <= offset {
			moved += len(e.text) - (e.end - e.start)
		}
	}
	return moved
}
