package sqltext

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	pgquery "github.com/pganalyze/pg_query_go/v6"
)

// Masked is a statement with its values hidden.
type Masked struct {
	// SQL has 'value_1' for a string, "value_2" for a quoted name and 7300003
	// for a number. Equal values share a placeholder.
	SQL string

	byLabel map[string]secret
}

type secret struct {
	Token
	label, value string
	spelling     string // the token's own text if Postgres can read it, so X'1F' stays a bit string
}

const firstNumber = 7300000

var placeholder = regexp.MustCompile(`(?i)value_+\d+|\d+`)

// Maskable reports whether the values of sql can be told from the rest of it.
// They cannot if it has typographic quotes, a quote inside a string (which
// turns every later string inside out), or an address with no quotes at all.
func Maskable(sql string) bool {
	ts := lexAsMeant(sql)
	for i, t := range ts {
		touches := i > 0 && ts[i-1].End() == t.Start
		if t.Kind == Word && (strings.ContainsAny(t.Text, "‘’‚“”„«»「」´") || touches && (ts[i-1].Kind == String || ts.Is(i-1, "@"))) {
			return false
		}
	}
	return true
}

// Mask hides the strings and numbers of sql, which need not parse. It also
// hides names that are not known if they may be strings: quoted ones, as MySQL
// has them, and bare ones where a value belongs. It drops comments.
func Mask(sql string, known func(name string) bool) *Masked {
	m := &Masked{byLabel: map[string]secret{}}
	if known == nil {
		known = func(string) bool { return false }
	}
	prefix := "value_" // made longer if a real name starts that way
	for lower := strings.ToLower(sql); strings.Contains(lower, prefix) || prefix == "value_" && known("value_1"); {
		prefix += prefix[len("value"):]
	}
	labels := map[string]string{}
	ts := lexAsMeant(sql)
	bare, positions := ts.bareValues(known), ts.positions()
	m.SQL = ts.Join(sql, func(t Token) string {
		if t.Kind == Symbol || positions[t.Start] || t.Kind == Word && !bare[t.Start] || t.Kind == QuotedName && known(t.Value()) {
			return t.Text
		}
		if labels[t.Text] == "" {
			s := newSecret(t, prefix+strconv.Itoa(len(labels)+1))
			if t.Kind == Number {
				s.label = strconv.Itoa(firstNumber + len(labels) + 1)
			}
			labels[t.Text], m.byLabel[s.label] = s.label, s
		}
		return apart(sql, t, quoteAs(t.Kind, labels[t.Text]))
	})
	return m
}

// positions finds the numbers, by their start, that stand for columns after GROUP BY or ORDER BY.
func (ts Tokens) positions() map[int]bool {
	found, listing := map[int]bool{}, false
	for i, t := range ts {
		listing = ts.Is(i, "by") || listing && !ts.Is(i, "(", ")", "[", "limit", "offset", "having", "select", "values")
		if listing && t.Kind == Number && len(t.Text) <= 2 && ts.Is(i-1, "by", ",") {
			found[t.Start] = true
		}
	}
	return found
}

// Reveals reports whether text has one of the hidden values.
func (m *Masked) Reveals(text string) bool {
	text = strings.ToLower(text)
	for _, s := range m.byLabel {
		if strings.Contains(text, strings.ToLower(s.value)) || strings.Contains(text, strings.ToLower(s.Text)) {
			return true
		}
	}
	return false
}

// MaskAll is like Mask, with the same placeholders in all the statements.
func MaskAll(known func(name string) bool, statements ...string) (*Masked, []string) {
	const between = " \x00 " // no statement has a NUL
	var bare []string
	for _, sql := range statements {
		bare = append(bare, lexAsMeant(sql).Join(sql, func(t Token) string { return t.Text })) // a comment could swallow the NUL
	}
	m := Mask(strings.Join(bare, between), known)
	masked := make([]string, len(statements))
	copy(masked, strings.Split(m.SQL, between))
	return m, masked
}

// bareValues finds the words, by their start, in places like name = Ada Lovelace and IN (Oslo, Lima).
func (ts Tokens) bareValues(known func(string) bool) map[int]bool {
	found, inList := map[int]bool{}, false
	for i, t := range ts {
		inList = ts.Is(i-1, "(") && ts.Is(i-2, "in") && !ts.Is(i, "select", "with") || inList && !ts.Is(i, ")")
		placed := inList || ts.Is(i-1, "=", "==", "<>", "!=", "<", ">", "<=", ">=", "like", "ilike", "%", "between") ||
			i > 0 && found[ts[i-1].Start] || i > 1 && found[ts[i-2].Start] && ts.Is(i-1, "-")
		if placed && t.Kind == Word && !ts.Is(i+1, ".", "(") && !ts.Is(i-1, ".") && !known(t.Key()) && keywordKind(t.Key()) == pgquery.KeywordKind_NO_KEYWORD {
			found[t.Start] = true
		}
	}
	return found
}

// lexAsMeant reads 'O\'Brien' as MySQL would, lest half a value pass for a word.
func lexAsMeant(sql string) Tokens {
	ts := Lex(sql)
	if ts.Terminated() && !slices.ContainsFunc(ts, func(t Token) bool { return t.Text == `\` }) {
		return ts
	}
	if mysql := lexWith(sql, true); mysql.Terminated() {
		return mysql
	}
	return ts
}

var mysqlEscapes = strings.NewReplacer(`\\`, `\`, `\'`, `'`, `\"`, `"`)

func newSecret(t Token, label string) secret {
	s := secret{Token: t, label: label, value: t.Value(), spelling: t.Text}
	if t.Kind == Word {
		s.value = t.Text
	} else if again := Lex(t.Text); len(again) != 1 || !again.Terminated() {
		s.value = mysqlEscapes.Replace(s.value)
		s.spelling = quoteAs(t.Kind, s.value)
	}
	return s
}

func quoteAs(kind TokenKind, value string) string {
	switch kind {
	case Number, Word:
		return value
	case QuotedName:
		return doubleQuote(value)
	default:
		return QuoteLiteral(value)
	}
}

// apart keeps text, which replaces t, from running into its neighbours.
func apart(sql string, t Token, text string) string {
	joins := func(c byte) bool {
		return isWordByte(c) || strings.IndexByte(`'"&`, c) >= 0 || c == '.' && t.Kind == Number
	}
	if t.Start > 0 && joins(sql[t.Start-1]) {
		text = " " + text
	}
	if t.End() < len(sql) && joins(sql[t.End()]) {
		text += " "
	}
	return text
}

// Restore puts the hidden values back into SQL that a model wrote from m.SQL,
// each quoted as the model quoted its placeholder. If a value would not stay
// one token there, it returns modelSQL unchanged.
func (m *Masked) Restore(modelSQL string) string {
	ts := Lex(modelSQL)
	var b strings.Builder
	var want []string
	at := 0
	for _, t := range ts {
		text := m.restore(t)
		want = append(want, text)
		if text != t.Text {
			b.WriteString(modelSQL[at:t.Start] + apart(modelSQL, t, text))
			at = t.End()
		}
	}
	restored := b.String() + modelSQL[at:]
	if !slices.EqualFunc(Lex(restored), want, func(t Token, text string) bool { return t.Text == text }) {
		return modelSQL
	}
	return restored
}

func (m *Masked) restore(t Token) string {
	value := t.Value()
	s, whole := m.byLabel[strings.ToLower(value)]
	switch {
	case whole && (t.Kind == s.Kind || t.Kind == Word):
		return s.spelling
	case t.Kind == String, t.Kind == QuotedName:
		filled := placeholder.ReplaceAllStringFunc(value, func(label string) string {
			if s, ok := m.byLabel[strings.ToLower(label)]; ok {
				return s.value
			}
			return label
		})
		if filled != value {
			return quoteAs(t.Kind, filled)
		}
	}
	return t.Text
}
