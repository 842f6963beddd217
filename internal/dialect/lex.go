package dialect

import (
	"regexp"
	"strings"

	"pgjury/internal/sqltext"
)

// lex is sqltext.Lex, except that `a name` and [a name] are quoted names and
// that a sign is a token of its own.
func lex(sql string) sqltext.Tokens {
	masked := sql
	if strings.ContainsAny(sql, "`[") {
		masked = maskNames(sql)
	}
	raw := sqltext.Lex(masked)
	tokens := make(sqltext.Tokens, 0, len(raw))
	for _, t := range raw {
		t.Text = sql[t.Start:t.End()]
		op := strings.TrimRight(t.Text, "+-")
		if t.Kind != sqltext.Symbol || op == t.Text || strings.ContainsAny(op, "~!@#^&|`?") {
			tokens = append(tokens, t)
			continue
		}
		for at, n := 0, max(1, len(op)); at < len(t.Text); at, n = at+n, 1 {
			tokens = append(tokens, sqltext.Token{Kind: t.Kind, Start: t.Start + at, Text: t.Text[at : at+n]})
		}
	}
	return tokens
}

// maskNames puts a double-quoted name of equal length over each foreign one.
func maskNames(sql string) string {
	masked := []byte(sql)
	arrays, bracketed := 0, false
	for i := 0; i < len(sql); i += opaque(sql, i) {
		n := 0
		switch c := sql[i]; {
		case c == '`':
			n = quotedLen(sql[i:], '`', false)
		case c == '[' && arrays == 0 && opensName(sql, i, bracketed):
			n, bracketed = quotedLen(sql[i:], ']', false), true
		case c == '[':
			arrays++
		case c == ']':
			arrays--
		}
		if n > 2 {
			copy(masked[i:], `"`+strings.Repeat("x", n-2)+`"`)
			i += n - 1
		}
	}
	return string(masked)
}

var (
	nameInBrackets = regexp.MustCompile(`^\[[\pL_][^\[\],']*\]`)
	afterTop       = regexp.MustCompile(`(?i)\btop\s*(\(\s*\$?\d+\s*\)|\d+)(\s+with\s+ties)?$`)
	hashOperator   = regexp.MustCompile(`(?i)^#(>|-\s*('|\$|array\b)| *\$?\d+ *($|[\r\n,)=<>]|as\b|from\b))`)
	dollarTag      = regexp.MustCompile(`^\$([\pL_][\pL_\d]*)?\$`)
)

// opensName tells [a name] from a subscript, which follows a value.
func opensName(sql string, i int, seenOne bool) bool {
	before := strings.TrimRight(sql[:i], " \t\r\n")
	start := len(before)
	for start > 0 && isWordByte(before[start-1]) {
		start--
	}
	word := strings.ToLower(before[start:])
	switch {
	case word == "as":
		return true
	case before == "", word == "array", !nameInBrackets.MatchString(sql[i:]):
		return false
	case word == "by", word == "between", reserved[word] && word != "end" && !strings.HasSuffix(before[:start], "."):
		return true
	}
	return strings.IndexByte(",(.=<>+-*/%", before[len(before)-1]) >= 0 ||
		seenOne && len(before) < i || afterTop.MatchString(before[max(0, len(before)-40):])
}

// withoutHashComments blanks out each line that starts with #, and after a
// backticked name also the end of a line.
func withoutHashComments(sql string) string {
	if !strings.Contains(sql, "#") {
		return sql
	}
	bare, backticks := []byte(sql), false
	for i := 0; i < len(sql); i += opaque(sql, i) {
		if sql[i] == '`' {
			i, backticks = i+max(1, quotedLen(sql[i:], '`', false))-1, true
		}
		if sql[i] != '#' || hashOperator.MatchString(sql[i:]) {
			continue
		}
		if before := strings.TrimRight(sql[:i], " \t"); backticks || before == "" || strings.HasSuffix(before, "\n") {
			line, _, _ := strings.Cut(sql[i:], "\n")
			copy(bare[i:], strings.Repeat(" ", len(line)))
			if i += len(line); i == len(sql) {
				break
			}
		}
	}
	return string(bare)
}

// opaque returns the length of the string, quoted name or comment at i, or else 1.
func opaque(sql string, i int) int {
	s := sql[i:]
	through := func(skip int, end string) int {
		if n := strings.Index(s[skip:], end); n >= 0 {
			return skip + n + len(end)
		}
		return len(s)
	}
	startsWord := func(i int) bool { return i == 0 || !isWordByte(sql[i-1]) }
	switch {
	case s[0] == '\'' || s[0] == '"':
		escapes := s[0] == '\'' && i > 0 && sql[i-1]|0x20 == 'e' && startsWord(i-1)
		if n := quotedLen(s, s[0], escapes); n > 0 {
			return n
		}
		return len(s)
	case strings.HasPrefix(s, "--"):
		return through(2, "\n")
	case strings.HasPrefix(s, "/*"):
		return through(2, "*/")
	case s[0] == '$' && startsWord(i):
		if tag := dollarTag.FindString(s); tag != "" {
			return through(len(tag), tag)
		}
	}
	return 1
}

// quotedLen measures what s[0] opens, in which end is doubled; 0 if it has no end.
func quotedLen(s string, end byte, escapes bool) int {
	for i := 1; i < len(s); i++ {
		switch {
		case escapes && s[i] == '\\', s[i] == end && i+1 < len(s) && s[i+1] == end:
			i++
		case s[i] == end:
			return i + 1
		}
	}
	return 0
}

func isWordByte(c byte) bool {
	return 'a' <= c|0x20 && c|0x20 <= 'z' || isDigit(c) || c == '_' || c == '$' || c >= 0x80
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func allDigits(s string) bool { return s != "" && strings.Trim(s, "0123456789") == "" }

func isParameter(t sqltext.Token) bool {
	return t.Kind == sqltext.Symbol && t.Text[0] == '$' && len(t.Text) > 1
}

func wordSet(words string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		set[word] = true
	}
	return set
}

// reserved are the words that Postgres does not take for a column's name.
var reserved = wordSet(`all analyse analyze and any array as asc asymmetric authorization binary both
	case cast check collate collation column concurrently constraint create cross current_catalog
	current_date current_role current_schema current_time current_timestamp current_user default
	deferrable desc distinct do else end except false fetch for foreign freeze from full grant group
	having ilike in initially inner intersect into is isnull join lateral leading left like limit
	localtime localtimestamp natural not notnull null offset on only or order outer overlaps placing
	primary references returning right select session_user similar some symmetric system_user table
	tablesample then to trailing true union unique user using variadic verbose when where window with`)
