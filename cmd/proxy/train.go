package main

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"os"

	"pgjury/internal/eval"
	"pgjury/internal/progress"
	"pgjury/skills"
	"pgjury/skills/train"
)

type trainCommand struct {
	Cases    caseFlags `embed:""`
	Out      string    `default:"pgjury-skills" placeholder:"DIR" help:"For the skills, their record, and the model's replies, from which a run resumes (default ${default})."`
	Budget   int       `default:"2000" help:"The most runs of one agent on one case. Raise it to go on."`
	Batch    int       `default:"32" help:"Cases in a batch."`
	Variants int       `default:"4" help:"Rewrites of each skill in each batch."`

	ReflectModel        string `placeholder:"NAME" help:"Like --model, for the model that rewrites skills (default: the agents' model). It sees questions, but no schema or value."`
	ReflectModelURL     string `placeholder:"URL" help:"Its endpoint, if that is not --model-url. Its key is read from $$PGJURY_REFLECT_MODEL_KEY."`
	ReflectModelKeyFile string `placeholder:"FILE" help:"Read that key from a file instead."`

	Jury juryFlags `embed:""`
}

func (c *trainCommand) Run() error {
	ctx, stop := interruptible()
	defer stop()
	if err := c.check(); err != nil {
		return err
	}
	lab, err := c.Cases.open(ctx, &c.Jury, "safe", c.Out)
	if err != nil {
		return err
	}
	defer lab.close()
	cases := eval.Trainable(lab.cases)
	if len(cases) < 2 {
		return errors.New("training needs at least two questions or complaints with a gold query")
	}
	reflector := c.reflector()
	record := skills.Record{Model: c.Jury.source().label(), ReflectModel: reflector.label(), Cases: len(cases), Start: c.start(lab.config.Skills)}
	course, _ := json.Marshal([]any{record, cases, c.Batch, c.Variants, c.Cases.Seed})
	record.Run = fmt.Sprintf("%.8x", sha256.Sum256(course))
	trainer := train.Trainer{Reflector: lab.config.Model, Batch: c.Batch, Variants: c.Variants, Budget: c.Budget, Seed: c.Cases.Seed}
	if reflector != c.Jury.source() {
		model, local, err := reflector.open(newLog(slog.LevelError))
		if err != nil {
			return err
		}
		if trainer.Reflector = lab.journal.Wrap(reflector.identity(), model); local != nil {
			defer local.Close()
		}
	}
	if err := skills.Save(c.Out, record.Start, record); err != nil {
		return fmt.Errorf("--out: %w", err)
	}
	return c.train(ctx, trainer, eval.Course{Bench: lab.bench, Cases: cases, Jobs: c.Cases.Jobs}, record)
}

func (c *trainCommand) check() error {
	from, _ := os.Stat(c.Jury.Skills)
	to, _ := os.Stat(c.Out)
	switch {
	case min(c.Budget, c.Batch, c.Variants) < 1:
		return errors.New("--budget, --batch and --variants must be at least 1")
	case os.SameFile(from, to):
		return errors.New("--out must not be the directory that --skills starts from")
	case c.ReflectModel == "none":
		return errors.New("--reflect-model must name a model")
	}
	return nil
}

func (c *trainCommand) reflector() modelSource {
	if c.ReflectModelURL != "" { // never with the other endpoint's key
		return modelSource{c.ReflectModel, c.ReflectModelURL, c.ReflectModelKeyFile, "reflect-model", 0}
	}
	source := c.Jury.source()
	source.name = cmp.Or(c.ReflectModel, source.name)
	return source
}

// start returns a skill for each of the K seats.
func (c *trainCommand) start(given []skills.Skill) (seats []skills.Skill) {
	if len(given) == 0 {
		given = skills.Seeds()
	}
	for i := range c.Jury.K {
		seats = append(seats, given[i%len(given)])
	}
	return seats
}

func (c *trainCommand) train(ctx context.Context, trainer train.Trainer, course eval.Course, record skills.Record) error {
	bar := progress.New(os.Stderr, "budget", int64(c.Budget))
	course.Done = func(eval.Result) { bar.Add(1) }
	trainer.Course = course
	trainer.Checkpoint = func(record skills.Record) error {
		bar.Print(os.Stdout, describeRound(record.Rounds[len(record.Rounds)-1]))
		return skills.Save(c.Out, record.Skills(), record)
	}
	record, err := trainer.Train(ctx, record)
	bar.Close()
	if errors.Is(err, train.ErrBudget) {
		fmt.Println("The budget is spent: the same command with a larger --budget goes on from here.")
	} else if err != nil {
		return resumable(ctx, err)
	}
	changed := 0
	for i, skill := range record.Skills() {
		if skill != record.Start[i] {
			changed++
		}
	}
	fmt.Printf("%d of %d skills were rewritten. Measure them on other cases with: pgjury eval --skills %s\n", changed, len(record.Start), c.Out)
	return nil
}

func describeRound(r skills.Round) string {
	text := fmt.Sprintf("batch %d, skill %d (%s): residual %d, solves %d; ", r.Batch, r.Seat, r.Skill, r.Residual, r.Solved)
	if v := r.Accepted(); v != nil {
		return text + fmt.Sprintf("accepted a variant that solves %d (%s):\n  %s\n", v.Solved, v.Why, v.Text)
	}
	return text + fmt.Sprintf("kept, after %d variants\n", len(r.Variants))
}
