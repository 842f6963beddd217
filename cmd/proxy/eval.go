package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"pgjury/internal/eval"
	"pgjury/internal/progress"
)

type evalCommand struct {
	Cases   caseFlags `embed:""`
	Methods []string  `default:"jury,learned,seeds,sampled,agent,call" enum:"jury,learned,seeds,sampled,agent,call" help:"Which of jury, learned, seeds, sampled, agent and call to run (default: all; learned needs --skills)."`
	Repair  string    `enum:"safe,eager" default:"safe" help:"The repair mode for failing queries."`
	JSON    bool      `help:"Print JSON in place of tables."`
	Out     string    `default:"pgjury-eval" placeholder:"DIR" help:"For the report, and the model's replies, from which a run resumes (default ${default})."`
	Jury    juryFlags `embed:""`
}

func (c *evalCommand) Run() error {
	ctx, stop := interruptible()
	defer stop()
	methods := slices.DeleteFunc(slices.Clone(eval.Methods), func(m eval.Method) bool {
		return !slices.Contains(c.Methods, m.Name) || m.Name == eval.LearnedMethod && c.Jury.Skills == ""
	})
	if len(methods) == 0 {
		return errors.New("--methods must name at least one, and learned needs --skills")
	}
	lab, err := c.Cases.open(ctx, &c.Jury, c.Repair, c.Out)
	if err != nil {
		return err
	}
	defer lab.close()
	bar := progress.New(os.Stderr, "cases", int64(len(lab.cases)))
	results, err := lab.bench.Run(ctx, lab.cases, methods, c.Cases.Jobs, func(eval.Result) { bar.Add(1) })
	if bar.Close(); err != nil {
		return resumable(ctx, err)
	}
	report := eval.NewReport(eval.Setting{
		Model: c.Jury.source().label(), Share: c.Jury.sharing(), K: c.Jury.K, Skills: cmp.Or(c.Jury.Skills, "built in"),
	}, methods, results)
	if err := c.save("report.html", report.WriteHTML); err != nil {
		return err
	}
	if err := c.save("predictions.jsonl", func(w io.Writer) error { return eval.WritePredictions(w, results, methods[0].Name) }); err != nil {
		return err
	}
	if c.JSON {
		return printJSON(report)
	}
	return report.WriteText(os.Stdout)
}

// save writes a file of the report, unless it would be empty.
func (c *evalCommand) save(name string, write func(io.Writer) error) error {
	var text strings.Builder
	if err := write(&text); err != nil || text.Len() == 0 {
		return err
	}
	path := filepath.Join(c.Out, name)
	if err := os.WriteFile(path, []byte(text.String()), 0o600); err != nil {
		return err
	}
	fmt.Fprintln(os.Stderr, "wrote", path)
	return nil
}
