package eval

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"
)

// A Table is some of a Section's figures, ready to show. Its first row is the heading.
type Table [][]string

type measureColumn struct {
	heading string
	cell    func(Figures) string
}

var (
	accuracyColumns = []measureColumn{
		{"right %", func(f Figures) string { return f.Right.percent() }},
		{"declined %", func(f Figures) string { return f.Declined.percent() }},
		{"right when it answers %", func(f Figures) string { return f.RightWhenAnswered.percent() }},
		{"jury's lead, points", func(f Figures) string { return f.JuryLead.format(100, "%+.1f") }},
	}
	agentColumns = []measureColumn{
		{"invented names per 100 agents", func(f Figures) string { return f.Invented["any"].format(100, "%.0f") }},
		{"tables/columns/functions", Figures.inventedByKind},
		{"similarity", func(f Figures) string { return f.Similarity.format(1, "%.2f") }},
		{"Pass@K over sampled, points", func(f Figures) string { return f.PassLead.format(100, "%+.1f") }},
	}
	costColumns = []measureColumn{
		{"calls per case", func(f Figures) string { return f.Calls.format(1, "%.1f") }},
		{"tokens", func(f Figures) string { return f.Tokens.format(1, "%.0f") }},
		{"uncached tokens", func(f Figures) string { return f.Uncached.format(1, "%.0f") }},
		{"model seconds", func(f Figures) string { return f.Seconds.format(1, "%.1f") }},
	}
)

func (e Estimate) percent() string { return e.format(100, "%.1f") }

func (e Estimate) format(scale float64, verb string) string {
	if e.N == 0 {
		return ""
	} else if e.Low == e.High { // too few cases to show any spread
		return fmt.Sprintf(verb, scale*e.Value)
	}
	return fmt.Sprintf(verb+" ("+verb+" to "+verb+")", scale*e.Value, scale*e.Low, scale*e.High)
}

func (f Figures) inventedByKind() string {
	if f.Invented["any"].N == 0 {
		return ""
	}
	var counts []string
	for _, kind := range inventions {
		counts = append(counts, fmt.Sprintf("%.0f", 100*f.Invented[kind].Value))
	}
	return strings.Join(counts, "/")
}

// Tables returns those that have something to say.
func (s Section) Tables() (tables []Table) {
	accuracy := accuracyColumns
	if s.Kind == Unanswerable { // declining is all that is right
		accuracy = []measureColumn{accuracyColumns[1], accuracyColumns[3]}
	}
	all := []Table{s.byMethod(accuracy), s.curves(), s.skills(), s.byMethod(agentColumns), s.byMethod(costColumns), s.groups()}
	return where(all, func(t Table) bool { return len(t) > 1 && len(t[0]) > 1 })
}

func (s Section) byMethod(columns []measureColumn) Table {
	t := Table{{"method"}}
	for _, f := range s.Methods {
		t = append(t, []string{f.Method})
	}
	for _, column := range columns {
		if slices.ContainsFunc(s.Methods, func(f Figures) bool { return column.cell(f) != "" }) {
			t[0] = append(t[0], column.heading)
			for i, f := range s.Methods {
				t[i+1] = append(t[i+1], column.cell(f))
			}
		}
	}
	return t
}

// Curved returns the methods that have a Pass@k curve.
func (s Section) Curved() []Figures {
	return where(s.Methods, func(f Figures) bool { return len(f.Pass) > 0 })
}

func (s Section) curves() Table {
	return s.bySeat("Pass@k %", func(f Figures, k int) string { return f.Pass[k].percent() })
}

func (s Section) skills() Table {
	return s.bySeat("agent: right %, cases that it alone solves", func(f Figures, k int) string {
		return fmt.Sprintf("%s %.1f, %d", f.Skills[k].Skill, 100*f.Skills[k].Right.Value, f.Skills[k].Alone)
	})
}

func (s Section) bySeat(heading string, cell func(f Figures, k int) string) Table {
	t := Table{{heading}}
	for _, f := range s.Curved() {
		t[0] = append(t[0], f.Method)
		for k := range f.Pass {
			if len(t) == k+1 {
				t = append(t, []string{fmt.Sprint(k + 1)})
			}
			t[k+1] = append(t[k+1], cell(f, k))
		}
	}
	return t
}

func (s Section) groups() Table {
	t := Table{{"right/wrong/declined"}}
	for _, f := range s.Methods {
		t[0] = append(t[0], f.Method)
	}
	for _, group := range slices.Sorted(maps.Keys(s.Methods[0].Groups)) {
		row := []string{strings.Join(strings.Fields(group), " ")}
		for _, f := range s.Methods {
			row = append(row, fmt.Sprintf("%d/%d/%d", f.Groups[group][Right], f.Groups[group][Wrong], f.Groups[group][Declined]+f.Groups[group][Faulted]))
		}
		t = append(t, row)
	}
	return t
}

// Headline says what was measured, and what to distrust.
func (r *Report) Headline() string {
	s := r.Setting
	text := fmt.Sprintf("Model %s, sharing %s, K = %d, skills: %s. Brackets hold 95%% confidence intervals.", s.Model, s.Share, s.K, s.Skills)
	if r.Faults > 0 {
		text += fmt.Sprintf(" In %d of the cases the model failed or time ran out, which lowers the figures: run again to retry those calls.", r.Faults)
	}
	return text
}

// WriteText writes the tables for a terminal.
func (r *Report) WriteText(w io.Writer) error {
	out := tabwriter.NewWriter(w, 0, 0, 3, ' ', 0)
	fmt.Fprintln(out, r.Headline())
	for _, s := range r.Sections {
		fmt.Fprintf(out, "\n== %s: %d\n", s.Kind, s.Cases)
		for _, table := range s.Tables() {
			fmt.Fprintln(out)
			for _, row := range table {
				fmt.Fprintln(out, strings.Join(row, "\t"))
			}
		}
	}
	return out.Flush()
}
