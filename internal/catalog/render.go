package catalog

import (
	"fmt"
	"slices"
	"strings"
)

// excerpt is the part of a table that is shown.
type excerpt struct {
	*table
	shown  []*column
	values sample // nil when no value may be shown
}

func whole(t *table) excerpt { return excerpt{table: t, shown: t.columns} }

// detail says how much is said about each column.
type detail int

const (
	noComments detail = iota
	noExamples
	categoriesOnly
	allExamples
)

var kindWords = map[string]string{"r": "TABLE", "p": "TABLE", "v": "VIEW", "m": "MATERIALIZED VIEW", "f": "FOREIGN TABLE"}

// render alone decides the format in which a model sees a table.
func (e excerpt) render(level detail) string {
	var lines, notes []string
	comment := func(text string) string {
		if level == noComments {
			return ""
		}
		return text
	}
	for _, c := range e.shown {
		lines = append(lines, c.name+" "+c.typ)
		notes = append(notes, remark(comment(c.comment), enumNote(c.labels), e.values[c].note(c, level)))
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
	b.WriteString("CREATE " + kindWords[e.kind] + " " + e.name + " (" + remark(comment(e.comment)) + "\n")
	for i, line := range lines {
		if i < len(lines)-1 {
			line += ","
		}
		b.WriteString(" " + line + notes[i] + "\n")
	}
	if more := len(e.columns) - len(e.shown); more > 0 {
		fmt.Fprintf(&b, " -- and %d more columns: to see others, reply DESCRIBE, the table and words in them\n", more)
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
