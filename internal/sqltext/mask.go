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
	token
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
		touches := i > 0 && ts[i-1].end() == t.start
		if t.kind == word && (strings.ContainsAny(t.text, "‘’‚“”„«»「」´") || touches && (ts[i-1].kind == stringLiteral || ts.is(i-1, "@"))) {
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
	bare := ts.bareValues(known)
	m.SQL = ts.join(sql, func(t token) string {
		if t.kind == symbol || t.kind == word && !bare[t.start] || t.kind == quotedName && known(t.value()) {
			return t.text
		}
		if labels[t.text] == "" {
			s := newSecret(t, prefix+strconv.Itoa(len(labels)+1))
			if t.kind == number {
				s.label = strconv.Itoa(firstNumber + len(labels) + 1)
			}
			labels[t.text], m.byLabel[s.label] = s.label, s
		}
		return apart(sql, t, quoteAs(t.kind, labels[t.text]))
	})
	return m
}

// bareValues finds the words, by their start, in places like name = Ada Lovelace and IN (Oslo, Lima).
func (ts tokens) bareValues(known func(string) bool) map[int]bool {
	found, inList := map[int]bool{}, false
	for i, t := range ts {
		inList = ts.is(i-1, "(") && ts.is(i-2, "in") && !ts.is(i, "select", "with") || inList && !ts.is(i, ")")
		placed := inList || ts.is(i-1, "=", "==", "<>", "!=", "<", ">", "<=", ">=", "like", "ilike", "%", "between") ||
			i > 0 && found[ts[i-1].start] || i > 1 && found[ts[i-2].start] && ts.is(i-1, "-")
		if placed && t.kind == word && !ts.is(i+1, ".", "(") && !ts.is(i-1, ".") && !known(t.key()) && keywordKind(t.key()) == pgquery.KeywordKind_NO_KEYWORD {
			found[t.start] = true
		}
	}
	return found
}

// lexAsMeant reads 'O\'Brien' as MySQL would, lest half a value pass for a word.
func lexAsMeant(sql string) tokens {
	ts := lex(sql)
	if ts.terminated() && !slices.ContainsFunc(ts, func(t token) bool { return t.text == `\` }) {
		return ts
	}
	if mysql := lexWith(sql, true); mysql.terminated() {
		return mysql
	}
	return ts
}

var mysqlEscapes = strings.NewReplacer(`\\`, `\`, `\'`, `'`, `\"`, `"`)

func newSecret(t token, label string) secret {
	s := secret{token: t, label: label, value: t.value(), spelling: t.text}
	if t.kind == word {
		s.value = t.text
	} else if again := lex(t.text); len(again) != 1 || !again.terminated() {
		s.value = mysqlEscapes.Replace(s.value)
		s.spelling = quoteAs(t.kind, s.value)
	}
	return s
}

func quoteAs(kind tokenKind, value string) string {
	switch kind {
	case number, word:
		return value
	case quotedName:
		return doubleQuote(value)
	default:
		return QuoteLiteral(value)
	}
}

// apart keeps text, which replaces t, from running into its neighbours.
func apart(sql string, t token, text string) string {
	joins := func(c byte) bool { return isWordByte(c) || strings.IndexByte(`'"&`, c) >= 0 }
	if t.start > 0 && joins(sql[t.start-1]) {
		text = " " + text
	}
	if t.end() < len(sql) && joins(sql[t.end()]) {
		text += " "
	}
	return text
}

// Restore puts the hidden values back into SQL that a model wrote from m.SQL,
// each quoted as the model quoted its placeholder. If a value would not stay
// one token there, it returns modelSQL unchanged.
func (m *Masked) Restore(modelSQL string) string {
	ts := lex(modelSQL)
	var b strings.Builder
	var want []string
	at := 0
	for _, t := range ts {
		text := m.restore(t)
		want = append(want, text)
		if text != t.text {
			b.WriteString(modelSQL[at:t.start] + apart(modelSQL, t, text))
			at = t.end()
		}
	}
	restored := b.String() + modelSQL[at:]
	if !slices.EqualFunc(lex(restored), want, func(t token, text string) bool { return t.text == text }) {
		return modelSQL
	}
	return restored
}

func (m *Masked) restore(t token) string {
	value := t.value()
	s, whole := m.byLabel[strings.ToLower(value)]
	switch {
	case whole && (t.kind == s.kind || t.kind == word):
		return s.spelling
	case t.kind == stringLiteral, t.kind == quotedName:
		filled := placeholder.ReplaceAllStringFunc(value, func(label string) string {
			if s, ok := m.byLabel[strings.ToLower(label)]; ok {
				return s.value
			}
			return label
		})
		if filled != value {
			return quoteAs(t.kind, filled)
		}
	}
	return t.text
}
