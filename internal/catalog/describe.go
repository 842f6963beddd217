package catalog

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"pgjury/internal/words"
)

// A Request says what a Description is for.
type Request struct {
	Question string // the user's own words, in which stored values are looked for
	SQL      string // that is to be fixed
	Context  string // other text that tells which tables matter
	Values   bool   // the model may see stored values
}

// Description is what a model is told about a database.
type Description struct {
	// Schema lists tables. If they all fit the budget it is the same for every
	// question, so the model server's prefix cache holds.
	Schema string
	// Examples depend on the tables shown alone, and hold no value.
	Examples []Example
	// Matches are the enum labels and stored values that the question names.
	Matches Matches
	// Hints go just before the question: the likeliest tables again, and the Matches.
	Hints string

	Offered []*Relation
	Omitted int  // tables whose columns are not shown
	Terse   bool // comments had to be left out
}

// Describe describes the schema for a question. It reads the first rows of the
// tables shown, once, if it may show values or has words to look for.
func (s *Schema) Describe(ctx context.Context, db Querier, r Request) (d Description, err error) {
	terms := words.Terms(r.Question + " " + r.SQL + " " + r.Context)
	scores := s.score(terms)
	shown, others := s.choose(terms, scores)
	if r.Context != "" { // it may bring in a table, but must not outweigh the request
		terms = words.Terms(r.Question + " " + r.SQL)
		scores = s.score(terms)
	}
	if r.Values || r.Question != "" {
		if d.Matches, err = s.lookUp(ctx, db, shown, scores, r); err != nil {
			return d, fmt.Errorf("reading example values: %w", err)
		}
	}
	for i, e := range shown {
		if d.Offered = append(d.Offered, &e.relation); !r.Values {
			shown[i].values = nil
		}
	}
	text, terse := fit(shown, s.room(others))
	d.Terse = terse
	d.Schema, d.Examples, d.Omitted = strings.TrimSuffix(text+listNames(others, s.budget-tokens(text)), "\n"), examples(shown), len(others)
	d.Hints = strings.TrimSpace(recap(shown, terms, scores) + d.Matches.hints())
	return d, nil
}

// recap names the likeliest tables with their columns, a line for each. By the
// end of a long prompt, a small model has lost track of which table has what.
func recap(shown []excerpt, terms []string, scores map[*table]float64) string {
	const tables, columns = 3, 20
	likely := likeliestFirst(shown, scores)
	return join(likely[:min(tables, len(likely))], "", func(e excerpt) string {
		if scores[e.table] <= scores[likely[0].table]/3 {
			return ""
		}
		few := e.only(rankColumns(e.table, terms), columns)
		if len(few.shown) < len(e.columns) {
			return e.name + "(" + columnNames(few.shown) + ", ...)\n"
		}
		return e.name + "(" + columnNames(few.shown) + ")\n"
	})
}

func likeliestFirst(shown []excerpt, scores map[*table]float64) []excerpt {
	return slices.SortedStableFunc(slices.Values(shown), func(a, b excerpt) int { return cmp.Compare(scores[b.table], scores[a.table]) })
}

// only keeps those of the columns shown that are among the first n of ranked.
func (e excerpt) only(ranked []*column, n int) excerpt {
	e.shown = slices.DeleteFunc(slices.Clone(e.shown), func(c *column) bool { return !slices.Contains(ranked[:min(n, len(ranked))], c) })
	return e
}

// room is what is left for the tables shown if the others are to be named.
func (s *Schema) room(others []*table) int {
	if len(others) == 0 {
		return s.budget
	}
	return s.budget - s.budget/8
}

// fit renders the tables in as much detail as there is room for, and reports whether that cost any comment.
func fit(shown []excerpt, room int) (text string, terse bool) {
	for level := allExamples; ; level-- {
		fuller := text
		if text = join(shown, "", func(e excerpt) string { return e.render(level) }); level == noComments || tokens(text) <= room {
			return text, level == noComments && text != fuller
		}
	}
}

// The columns shown of each table are cut from the one number to the other before a table is left out.
const mostColumns, fewestColumns = 40, 10

// choose returns the tables to show, in the schema's order, and the others, most relevant first.
func (s *Schema) choose(terms []string, scores map[*table]float64) (shown []excerpt, others []*table) {
	if s.tokens <= s.budget || len(s.tables) <= MaxOffered && s.bareTokens <= s.budget {
		for _, t := range s.tables {
			shown = append(shown, whole(t))
		}
		return shown, nil
	}
	offered, others := s.rank(scores)
	shown = narrow(offered, terms, s.room(s.tables))
	others = append(slices.Clone(offered[len(shown):]), others...)
	slices.SortFunc(shown, func(a, b excerpt) int { return a.number - b.number })
	return shown, others
}

// narrow leaves out the least relevant columns, and then the last tables, until the rest fit.
func narrow(tables []*table, terms []string, room int) (shown []excerpt) {
	ranked := map[*table][]*column{}
	for width := mostColumns; ; width /= 2 {
		shown = nil
		left := room
		for _, t := range tables {
			e := whole(t)
			if len(t.columns) > width {
				if ranked[t] == nil {
					ranked[t] = rankColumns(t, terms)
				}
				e = e.only(ranked[t], width)
			}
			if left -= tokens(e.render(noComments)); left < 0 && (len(shown) > 0 || width > fewestColumns) {
				break
			}
			shown = append(shown, e)
		}
		if len(shown) == len(tables) || width <= fewestColumns {
			return shown
		}
	}
}

// More describes the tables that a model asks for, by their names or else by other words. It shows no value.
func (s *Schema) More(request string) string {
	const most = 3
	names := strings.FieldsFunc(strings.ToLower(request), func(r rune) bool { return strings.ContainsRune(",; \t\r\n", r) })
	tables := slices.DeleteFunc(slices.Clone(s.tables), func(t *table) bool {
		return !slices.Contains(names, strings.ToLower(t.name)) && !slices.Contains(names, strings.ToLower(t.relation.Name))
	})
	terms := words.Terms(request)
	if len(tables) == 0 {
		tables, _ = s.rank(s.score(terms))
	}
	room := s.budget / 3
	shown := narrow(tables[:min(most, len(tables))], terms, room)
	text, _ := fit(shown, room)
	return text + listNames(tables[len(shown):], room/3)
}

// askForMore ends a schema that leaves tables out.
const askForMore = "\n-- To see other tables or columns, reply: DESCRIBE their names, or words in them"

// listNames names as many of the tables as fit in room tokens.
func listNames(tables []*table, room int) string {
	if len(tables) == 0 {
		return ""
	}
	room -= tokens("-- Other tables: and 100000 more" + askForMore)
	var names []string
	for i, t := range tables {
		if room -= tokens(t.name + ", "); room < 0 {
			names = append(names, fmt.Sprintf("and %d more", len(tables)-i))
			break
		}
		names = append(names, t.name)
	}
	return "-- Other tables: " + strings.Join(names, ", ") + askForMore
}
