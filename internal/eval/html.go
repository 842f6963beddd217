package eval

import (
	_ "embed"
	"fmt"
	"html/template"
	"io"
	"slices"
	"strings"
)

//go:embed report.html
var pageText string

var page = template.Must(template.New("report").Funcs(template.FuncMap{"chart": newChart}).Parse(pageText))

// WriteHTML writes one page that needs no other file.
func (r *Report) WriteHTML(w io.Writer) error { return page.Execute(w, r) }

// Misses returns the cases of a kind that the first method did not solve.
func (r *Report) Misses(kind Kind) []Result {
	return where(r.Cases, func(c Result) bool { return c.Kind == kind && !c.solved(c.Attempts[0].Outcome) })
}

// Distinct returns the attempt's candidates, with the agents that did the same as one.
func (a Attempt) Distinct() (distinct []Candidate) {
	for _, c := range a.Agents {
		if i := slices.IndexFunc(distinct, func(d Candidate) bool { return d.SQL == c.SQL && d.Reason == c.Reason }); i >= 0 {
			distinct[i].Skill += ", " + c.Skill
		} else {
			distinct = append(distinct, c)
		}
	}
	return distinct
}

// A chart draws Pass@k curves, in the units of the page's SVG.
type chart struct {
	Curves         []curve
	XTicks, YTicks []tick
}

type curve struct{ Method, Line, Band string }

type tick struct {
	At    float64
	Label int
}

func newChart(methods []Figures) (c chart) {
	const left, width, top, height = 44, 500, 12, 260
	low, high := 100, 0 // in percent
	for _, f := range methods {
		low, high = min(low, 10*int(10*f.Pass[0].Low)), max(high, min(100, 10+10*int(10*f.Pass[len(f.Pass)-1].High)))
	}
	x := func(k int) float64 { return left + width*float64(k)/float64(max(1, len(methods[0].Pass)-1)) }
	y := func(p float64) float64 { return top + height*(float64(high)-100*p)/float64(high-low) }
	for percent := low; percent <= high; percent += 10 {
		c.YTicks = append(c.YTicks, tick{y(float64(percent) / 100), percent})
	}
	for k := range methods[0].Pass {
		c.XTicks = append(c.XTicks, tick{x(k), k + 1})
	}
	for _, f := range methods {
		var line, band []string
		for k, e := range f.Pass {
			point := func(p float64) string { return fmt.Sprintf("%.1f,%.1f", x(k), y(p)) }
			line, band = append(line, point(e.Value)), slices.Concat([]string{point(e.Low)}, band, []string{point(e.High)})
		}
		c.Curves = append(c.Curves, curve{f.Method, strings.Join(line, " "), strings.Join(band, " ")})
	}
	return c
}
