package catalog

import (
	"context"
	"fmt"
	"slices"
	"strings"
)

// Description is what a model is told about a database.
type Description struct {
	// Schema lists tables. If they all fit the budget it is the same for every
	// question, so the model server's prefix cache holds.
	Schema string
	// Hints has a line such as customers.city = 'Oslo' for each enum label or
	// stored value that the question names. It may be empty.
	Hints string
	// Examples depend on the tables shown alone, and hold no value.
	Examples []Example
}

// Describe describes the schema for a question. With values it adds examples
// from the first rows of the tables shown, which it reads once and keeps;
// without, it reads nothing and shows nothing from any row.
func (s *Schema) Describe(ctx context.Context, db Querier, question string, values bool) (Description, error) {
	shown, others := s.choose(question)
	if values {
		if err := s.addSamples(ctx, db, shown); err != nil {
			return Description{}, fmt.Errorf("reading example values: %w", err)
		}
	}
	room := s.Budget
	if len(others) > 0 {
		room -= s.Budget / 8
	}
	var text string
	for _, level := range []detail{allExamples, categoriesOnly, noExamples} {
		text = join(shown, "", func(e excerpt) string { return e.render(level) })
		if tokens(text) <= room {
			break
		}
	}
	text += listNames(others, s.Budget-tokens(text))
	return Description{Schema: strings.TrimSuffix(text, "\n"), Hints: hints(shown, question), Examples: examples(shown)}, nil
}

// excerpt is the part of a table that is shown.
type excerpt struct {
	*table
	shown  []*column
	values sample // nil when no value may be shown
}

func whole(t *table) excerpt { return excerpt{table: t, shown: t.columns} }

// detail says which columns get examples.
type detail int

const (
	noExamples detail = iota
	categoriesOnly
	allExamples
)

var kindWords = map[string]string{"r": "TABLE", "p": "TABLE", "v": "VIEW", "m": "MATERIALIZED VIEW", "f": "FOREIGN TABLE"}

// render alone decides the format in which a model sees a table.
func (e excerpt) render(level detail) string {
	var lines, notes []string
	for _, c := range e.shown {
		lines = append(lines, c.name+" "+c.typ)
		notes = append(notes, remark(c.comment, enumNote(c.labels), e.values[c].note(c, level)))
	}
	for _, k := range e.keys {
		inline, full := "PRIMARY KEY", "PRIMARY KEY ("+columnNames(k.columns)+")"
		if k.target != nil {
			inline = "REFERENCES " + k.target.name + "(" + columnNames(k.targetColumns) + ")"
			full = "FOREIGN KEY (" + columnNames(k.columns) + ") " + inline
		}
		if slices.ContainsFunc(k.columns, func(c *column) bool { return !slices.Contains(e.shown, c) }) {
			continue
		}
		if len(k.columns) == 1 {
			lines[slices.Index(e.shown, k.columns[0])] += " " + inline
		} else {
			lines, notes = append(lines, full), append(notes, "")
		}
	}
	var b strings.Builder
	b.WriteString("CREATE " + kindWords[e.kind] + " " + e.name + " (" + remark(e.comment) + "\n")
	for i, line := range lines {
		if i < len(lines)-1 {
			line += ","
		}
		b.WriteString(" " + line + notes[i] + "\n")
	}
	if more := len(e.columns) - len(e.shown); more > 0 {
		fmt.Fprintf(&b, " -- and %d more columns\n", more)
	}
	return b.String() + ");\n"
}

func columnNames(columns []*column) string {
	return join(columns, ", ", func(c *column) string { return c.name })
}

// remark joins the parts that are not empty into an SQL comment.
func remark(parts ...string) string {
	if parts = slices.DeleteFunc(parts, func(p string) bool { return p == "" }); len(parts) == 0 {
		return ""
	}
	return " -- " + strings.Join(parts, "; ")
}

func enumNote(labels []string) string {
	const maxLabels = 24
	switch {
	case len(labels) == 0:
		return ""
	case len(labels) > maxLabels:
		return fmt.Sprintf("one of %s and %d more", join(labels[:maxLabels], ", ", literal), len(labels)-maxLabels)
	}
	return "one of " + join(labels, ", ", literal)
}

// listNames names as many of the tables as fit in room tokens.
func listNames(tables []*table, room int) string {
	if len(tables) == 0 {
		return ""
	}
	room -= tokens("-- Other tables: and 100000 more")
	var names []string
	for i, t := range tables {
		if room -= tokens(t.name + ", "); room < 0 {
			names = append(names, fmt.Sprintf("and %d more", len(tables)-i))
			break
		}
		names = append(names, t.name)
	}
	return "-- Other tables: " + strings.Join(names, ", ")
}
