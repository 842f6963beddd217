package llm

import (
	"fmt"
	"io"
	"os"

	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"
)

// meter shows a download's progress: a bar on a terminal, else a line for
// every tenth.
type meter struct {
	out         io.Writer
	name        string
	done, total int64 // total is 0 if unknown
	percent     int64
	status      func(string)
	bars        *mpb.Progress
	bar         *mpb.Bar
}

func newMeter(out io.Writer, name string, done, total int64, status func(string)) *meter {
	m := &meter{out: out, name: name, done: done, total: total, status: status}
	if !isTerminal(out) {
		_, _ = fmt.Fprintf(out, "downloading %s\n", name)
		return m
	}
	m.bars = mpb.New(mpb.WithOutput(out))
	m.bar = m.bars.AddBar(total, mpb.PrependDecorators(decor.Name(name)), mpb.AppendDecorators(decor.CountersKibiByte("% .0f / % .0f")))
	return m
}

func isTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	if !ok {
		return false
	}
	info, err := file.Stat()
	return err == nil && info.Mode()&os.ModeCharDevice != 0
}

func (m *meter) add(n int) {
	if m.done += int64(n); m.bar != nil {
		m.bar.SetCurrent(m.done)
	}
	if m.total <= 0 || 100*m.done/m.total == m.percent {
		return
	}
	before := m.percent
	m.percent = 100 * m.done / m.total
	m.status(fmt.Sprintf("downloading the model (%d%%)", m.percent))
	if m.bar == nil && m.percent/10 > before/10 {
		_, _ = fmt.Fprintf(m.out, "downloading %s: %d%% of %d MiB\n", m.name, m.percent, m.total>>20)
	}
}

func (m *meter) close() {
	if m.bar != nil {
		m.bar.Abort(false) // does nothing to a full bar
		m.bars.Wait()
	}
}
