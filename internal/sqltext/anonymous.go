package sqltext

import (
	"strconv"
	"strings"

	pgquery "github.com/pganalyze/pg_query_go/v6"
)

// Anonymous returns the form of sql, with t1 for a table, c1 for a column, 'v'
// for a string and n for a number. It also returns the tables and values that it hid.
func Anonymous(sql string) (form string, hidden []string) {
	ts := lexAsMeant(sql).Trim()
	labels, counts, i := map[string]string{}, map[string]int{}, -1
	label := func(prefix string, t Token) string {
		key := prefix + t.Key()
		if labels[key] == "" {
			counts[prefix]++
			labels[key] = prefix + strconv.Itoa(counts[prefix])
		}
		return labels[key]
	}
	isTable := func(i int) bool { return ts.Is(i-1, "from", "join") || ts.Is(i-1, ".") && ts.Is(i-3, "from", "join") }
	form = ts.Join(sql, func(t Token) string {
		i++
		switch {
		case t.Kind == Symbol, t.Kind == Number && t.Text == "1" && ts.Is(i-1, "limit"), t.Kind == Word && ts.Is(i+1, "("):
			return t.Text
		case t.Kind == Number:
			hidden = append(hidden, t.Text)
			return "n"
		case t.Kind == String || t.Kind == Unterminated:
			hidden = append(hidden, strings.Trim(t.Value(), "% "))
			return "'v'"
		case isTable(i):
			hidden = append(hidden, t.Value())
			return label("t", t)
		case ts.Is(i+1, "."), ts.Is(i-1, "as") && isTable(i-2):
			return label("t", t)
		case t.Kind == Word && !ts.Is(i-1, ".") && keywordKind(t.Key()) != pgquery.KeywordKind_NO_KEYWORD:
			return t.Text
		}
		return label("c", t)
	})
	return strings.Join(strings.Fields(form), " "), hidden
}
