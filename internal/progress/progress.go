// Package progress shows how far a long job has come: as a bar on a terminal, and elsewhere as a line for every tenth.
package progress

import (
	"fmt"
	"io"
	"os"

	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"
)

// A Bar is not safe for concurrent use.
type Bar struct {
	out         io.Writer
	label       string
	done, total int64
	unit        int64 // in which those are shown
	bars        *mpb.Progress
	bar         *mpb.Bar
}

// New starts a Bar. The total is 0 if it is unknown.
func New(out io.Writer, label string, total int64) *Bar { return start(out, label, total, 1) }

// NewBytes is New for a total in bytes.
func NewBytes(out io.Writer, label string, total int64) *Bar {
	return start(out, label+" (MiB)", total, 1<<20)
}

func start(out io.Writer, label string, total, unit int64) *Bar {
	b := &Bar{out: out, label: label, total: total, unit: unit}
	if !isTerminal(out) {
		b.print()
		return b
	}
	b.bars = mpb.New(mpb.WithOutput(out))
	b.bar = b.bars.AddBar(b.shown(total), mpb.PrependDecorators(decor.Name(label)),
		mpb.AppendDecorators(decor.CountersNoUnit("%d of %d, "), decor.Elapsed(decor.ET_STYLE_GO)))
	return b
}

func (b *Bar) shown(n int64) int64 { return (n + b.unit - 1) / b.unit }

func isTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	if !ok {
		return false
	}
	info, err := file.Stat()
	return err == nil && info.Mode()&os.ModeCharDevice != 0
}

// Add counts n more as done.
func (b *Bar) Add(n int64) {
	before := b.Percent()
	if b.done += n; b.bar != nil {
		b.bar.SetCurrent(b.shown(b.done))
	} else if b.Percent()/10 > before/10 {
		b.print()
	}
}

// Percent is 0 if the total is unknown.
func (b *Bar) Percent() int64 {
	if b.total <= 0 {
		return 0
	}
	return 100 * b.done / b.total
}

func (b *Bar) print() { fmt.Fprintf(b.out, "%s: %d%% of %d\n", b.label, b.Percent(), b.shown(b.total)) }

// Print writes whole lines to w without garbling the bar.
func (b *Bar) Print(w io.Writer, lines string) {
	if b.bar != nil && isTerminal(w) && !b.bar.Completed() {
		w = b.bars
	}
	fmt.Fprint(w, lines)
}

// Close leaves the bar as it stands.
func (b *Bar) Close() {
	if b.bar != nil {
		b.bar.Abort(false) // does nothing to a full bar
		b.bars.Wait()
	}
}
