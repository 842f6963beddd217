package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"slices"
	"strings"

	"pgjury/internal/eval"
	"pgjury/internal/llm"
	"pgjury/internal/nl"
)

// caseFlags are the flags that eval and train share.
type caseFlags struct {
	Files   []string `arg:"" name:"file" help:"Case files: JSON Lines, a JSON array, CSV with the columns question and sql, or the .sql files or directory of --knowledge."`
	Backend string   `required:"" placeholder:"URL" help:"The server and login, as postgres://USER@HOST:PORT/DATABASE. Without a database, each case names its own. The password may be in $$PGPASSWORD or ~/.pgpass."`
	Split   string   `placeholder:"NAME" help:"Take only the cases of this split."`
	Draw    uint     `placeholder:"N" help:"Take N cases of each kind at random."`
	Seed    uint64   `default:"1" help:"Of the random choices."`
	Only    []string `placeholder:"NAME" help:"Of the cases drawn, take only those with these ids or databases."`
	Jobs    int      `default:"1" help:"Cases at a time. More than one suits an endpoint, and slows a local model."`
}

func (f *caseFlags) load() (cases []eval.Case, err error) {
	for _, file := range f.Files {
		some, err := eval.Load(file)
		if err != nil {
			return nil, err
		}
		cases = append(cases, some...)
	}
	cases = slices.DeleteFunc(cases, func(c eval.Case) bool { return f.Split != "" && !strings.EqualFold(c.Split, f.Split) })
	cases = slices.DeleteFunc(eval.Draw(cases, int(f.Draw), f.Seed), func(c eval.Case) bool {
		return f.Only != nil && !slices.Contains(f.Only, c.ID) && !slices.Contains(f.Only, c.Database)
	})
	if len(cases) == 0 {
		return nil, errors.New("no case is left by --split and --only")
	}
	return cases, nil
}

// A lab is all that is needed to try cases.
type lab struct {
	cases   []eval.Case
	config  nl.Config
	bench   *eval.Bench
	journal *llm.Journal
	closers []func()
}

// open checks the cases, and returns once the model is ready. Its replies are kept in dir.
func (f *caseFlags) open(ctx context.Context, jury *juryFlags, repair, dir string) (_ *lab, err error) {
	l := &lab{}
	defer func() {
		if err != nil {
			l.close()
		}
	}()
	if f.Jobs < 1 {
		return nil, errors.New("--jobs must be at least 1")
	}
	if l.cases, err = f.load(); err != nil {
		return nil, err
	}
	if jury.Model == "none" && slices.ContainsFunc(l.cases, func(c eval.Case) bool { return c.Kind != eval.Failure }) {
		return nil, errors.New("with --model none, only failing queries can be tried")
	}
	if l.journal, err = llm.OpenJournal(filepath.Join(dir, ".replies")); err != nil {
		return nil, fmt.Errorf("--out: %w", err)
	}
	l.closers = append(l.closers, func() { l.journal.Close() })
	var local *llm.Local
	if l.config, local, err = jury.config(repair, newLog(slog.LevelError)); err != nil {
		return nil, err
	}
	if local != nil {
		l.closers = append(l.closers, local.Close)
	}
	if l.config.Model != nil {
		l.config.Model = l.journal.Wrap(jury.source().identity(), l.config.Model)
	}
	if l.bench, err = eval.NewBench(f.Backend, l.config); err != nil {
		return nil, fmt.Errorf("--backend: %w", err)
	}
	l.closers = append(l.closers, func() { l.bench.Close() })
	if err = l.bench.Check(ctx, l.cases); err == nil && local != nil {
		err = local.Wait(ctx)
	}
	return l, err
}

func (l *lab) close() {
	for _, closer := range slices.Backward(l.closers) {
		closer()
	}
}

// resumable explains the end of a run that has left replies behind.
func resumable(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		err = errors.New("interrupted")
	}
	return fmt.Errorf("%w\nThe model's replies so far are kept: the same command resumes", err)
}
