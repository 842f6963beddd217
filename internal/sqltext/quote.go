package sqltext

import (
	"regexp"
	"strings"

	pgquery "github.com/pganalyze/pg_query_go/v6"
)

// QuoteLiteral returns s as a string constant that reads the same whatever
// standard_conforming_strings is.
func QuoteLiteral(s string) string {
	quoted := "'" + strings.ReplaceAll(s, "'", "''") + "'"
	if strings.Contains(s, `\`) {
		return "E" + strings.ReplaceAll(quoted, `\`, `\\`)
	}
	return quoted
}

var plainName = regexp.MustCompile(`^[a-z_][a-z0-9_]*$`)

// QuoteIdent returns name as an identifier, in quotes only where Postgres's
// quote_ident would use them.
func QuoteIdent(name string) string {
	if plainName.MatchString(name) && keywordKind(name) <= pgquery.KeywordKind_UNRESERVED_KEYWORD {
		return name
	}
	return doubleQuote(name)
}

func keywordKind(word string) pgquery.KeywordKind {
	scanned, err := pgquery.Scan(word)
	if err != nil || len(scanned.GetTokens()) == 0 {
		return pgquery.KeywordKind_NO_KEYWORD
	}
	return scanned.GetTokens()[0].GetKeywordKind()
}

func doubleQuote(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

// Value is the token with its quoting and escapes undone.
func (t Token) Value() string {
	if t.Kind != String && t.Kind != QuotedName {
		return t.Key()
	}
	if tag := dollarQuote.FindString(t.Text); tag != "" {
		return t.Text[len(tag) : len(t.Text)-len(tag)]
	}
	quote := t.Text[len(t.Text)-1:]
	inner := t.Text[strings.Index(t.Text, quote)+1 : len(t.Text)-1]
	if strings.ContainsAny(inner, "\\\n\r") {
		if decoded, ok := decode(t.Text); ok {
			return decoded
		}
	}
	return strings.ReplaceAll(inner, quote+quote, quote)
}

// decode leaves escapes and continued strings to the parser.
func decode(quoted string) (value string, ok bool) {
	tree, err := parseTree("SELECT " + strings.TrimLeft(quoted, "nN"))
	if err != nil {
		return "", false
	}
	walk(tree, func(_ string, n node) {
		if s, found := n["sval"].(string); found && !ok {
			value, ok = s, true
		}
	})
	return value, ok
}
