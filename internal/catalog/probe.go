package catalog

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/text/cases"
	"golang.org/x/text/language"

	"pgjury/internal/words"
)

// What one question may cost, however large the tables are.
const (
	maxPhrases     = 100
	maxPhraseWords = 5
	maxProbed      = 24      // columns
	maxScanned     = 100_000 // cells
)

// Each of these selects a column's number in the probe, and those of its values
// that are among the phrases or, in the first, hold a name. Its subqueries have each cell cast and folded once.
// Ordering by the column keeps the second on its index.
var (
	probeSQL = qualify(`WITH phrase(word) AS (SELECT @json_array_elements_text($1::@json)) `)
	scanSQL  = qualify(`(SELECT %[1]d, v FROM (
			SELECT v, CASE WHEN 256 > @octet_length(v) THEN @lower(v) END FROM (SELECT t.%[2]s::@text FROM %[3]s t LIMIT %[4]d) first(v) OFFSET 0
		) cell(v, folded) WHERE folded = ANY (SELECT word FROM phrase) OR folded OPERATOR(@~~) ANY ($2::@text[])
		GROUP BY 2 ORDER BY @length(v), 2 LIMIT 8)`)
	indexSQL = qualify(`(SELECT %[1]d, v::@text FROM phrase, LATERAL (SELECT t.%[2]s FROM %[3]s t WHERE t.%[2]s >= word ORDER BY 1 LIMIT 1) next(v)
		WHERE v = word)`)
	statsSQL = qualify(`(SELECT %[1]d, v FROM @pg_stats, @unnest(most_common_vals::@text::@text[]) v
		WHERE schemaname = %[2]s AND tablename = %[3]s AND attname = %[4]s AND @lower(v) = ANY (SELECT word FROM phrase))`)
)

// probe looks for the question's phrases beyond the samples: in more rows, in
// indexes, and among the common values that ANALYZE has found. The first tables come first.
func probe(ctx context.Context, db Querier, shown []excerpt, question string) (map[*column][]string, error) {
	large := slices.DeleteFunc(slices.Clone(shown), func(e excerpt) bool { return !e.values.incomplete() })
	wanted := phrases(question)
	if len(large) == 0 || len(wanted) == 0 {
		return nil, nil
	}
	unfit, err := unfitTables(ctx, db)
	if err != nil {
		return nil, err
	}
	columns, sql := probeQuery(slices.DeleteFunc(large, func(e excerpt) bool { return unfit[e.oid] }))
	if len(columns) == 0 {
		return nil, nil
	}
	list, _ := json.Marshal(wanted)
	names := properNames(question) // of letters and digits alone
	parts := join(names[:min(len(names), maxPhraseWords)], ",", func(name string) string { return "%" + name + "%" })
	rows, err := db.Query(ctx, sql, string(list), "{"+parts+"}")
	if err != nil {
		return nil, brokenConnection(ctx, db)
	}
	found := map[*column][]string{}
	for _, row := range rows {
		found[columns[row[0]]] = append(found[columns[row[0]]], row[1])
	}
	return found, nil
}

func probeQuery(large []excerpt) (numbered map[string]*column, sql string) {
	type target struct {
		*table
		c *column
	}
	var targets []target
	for _, e := range large {
		for _, c := range e.shown {
			if c.sampled() && !c.isJSON() && len(targets) < maxProbed {
				targets = append(targets, target{e.table, c})
			}
		}
	}
	numbered = map[string]*column{}
	var parts []string
	for n, t := range targets {
		numbered[fmt.Sprint(n)] = t.c
		parts = append(parts, fmt.Sprintf(scanSQL, n, t.c.name, t.path, maxScanned/len(targets)),
			fmt.Sprintf(statsSQL, n, literal(t.relation.Schema), literal(t.relation.Name), literal(t.c.bare)))
		if t.c.indexed {
			parts = append(parts, fmt.Sprintf(indexSQL, n, t.c.name, t.path))
		}
	}
	return numbered, probeSQL + strings.Join(parts, " UNION ")
}

// phrases returns the question's runs of words, shortest first, each as typed and in the usual letter cases.
func phrases(question string) (all []string) {
	typed, title, taken := strings.Fields(question), cases.Title(language.Und), 0
	for length := 1; length <= maxPhraseWords; length++ {
		for i := 0; i+length <= len(typed) && taken < maxPhrases; i++ {
			phrase := strings.TrimFunc(strings.Join(typed[i:i+length], " "), func(r rune) bool { return !words.InWord(r) })
			if len(words.Terms(phrase)) > 0 {
				all, taken = append(all, phrase, strings.ToLower(phrase), strings.ToUpper(phrase), title.String(phrase)), taken+1
			}
		}
	}
	slices.Sort(all)
	return slices.Compact(all)
}
