package main

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"pgjury/internal/catalog"
	"pgjury/internal/knowledge"
	"pgjury/internal/llm"
	"pgjury/internal/nl"
	"pgjury/skills"
)

// juryFlags are the flags of every command that calls a jury.
type juryFlags struct {
	Model        string `placeholder:"NAME" help:"With --model-url, the endpoint's name for the model. Without, a .gguf file or OWNER/REPO/FILE.gguf on Hugging Face to run locally (default ${default_model}). none leaves the relay and the repairs that need no model."`
	ModelURL     string `placeholder:"URL" help:"An OpenAI-compatible endpoint. Its key is read from $$PGJURY_MODEL_KEY."`
	ModelKeyFile string `placeholder:"FILE" help:"Read the endpoint's key from a file instead."`
	Share        string `placeholder:"schema|values" enum:",schema,values" default:"" help:"What the model may see (default: values for a local model, schema for --model-url)."`
	Skills       string `placeholder:"DIR" help:"Use the *.md files of a directory in place of the built-in skills."`

	Knowledge    string            `placeholder:"DIR" help:"A directory of Markdown notes, and of .sql files with checked questions. It is read again when it changes."`
	Hide         []catalog.Pattern `placeholder:"[SCHEMA.]TABLE[.COLUMN]" help:"Keep these from the model. * stands for any text."`
	SchemaTokens int               `default:"3000" help:"How much of the model's context the schema may fill."`

	K             int           `default:"8" help:"Default of nl.k: agents per question."`
	MaxK          int           `default:"16" help:"The largest nl.k that a client may set."`
	Timeout       time.Duration `default:"3m" help:"Default of nl.timeout: time per question."`
	RepairTimeout time.Duration `default:"20s" help:"Default of nl.repair_timeout: how long a failing read waits for its repair; a quarter of it in a transaction."`
	MaxTimeout    time.Duration `default:"30m" help:"The longest nl.timeout or nl.repair_timeout that a client may set."`
}

func (f *juryFlags) check() error {
	switch {
	case f.K < 1 || f.K > f.MaxK:
		return fmt.Errorf("--k must be from 1 to --max-k (%d)", f.MaxK)
	case f.Timeout < time.Millisecond || f.Timeout > f.MaxTimeout:
		return fmt.Errorf("--timeout must be from 1ms to --max-timeout (%v)", f.MaxTimeout)
	case f.SchemaTokens < 500:
		return errors.New("--schema-tokens must be at least 500")
	case f.RepairTimeout < time.Millisecond:
		return errors.New("--repair-timeout must be at least 1ms")
	case f.MaxTimeout > 24*time.Hour:
		return errors.New("--max-timeout must be at most 24h")
	}
	return nil
}

// config also starts a local model if one is wanted, which the caller must close.
func (f *juryFlags) config(repair string, log *slog.Logger) (config nl.Config, local *llm.Local, err error) {
	if config, err = f.withoutModel(repair, log); err != nil {
		return config, nil, err
	}
	if config.Model, local, err = f.source().open(log); local != nil {
		config.ModelStatus, config.Serial = local.Status, true
	}
	return config, local, err
}

func (f *juryFlags) withoutModel(repair string, log *slog.Logger) (config nl.Config, err error) {
	if err := f.check(); err != nil {
		return config, err
	}
	config = nl.Config{
		Defaults: nl.Settings{K: f.K, Timeout: f.Timeout, Cache: true, Repair: repair, RepairTimeout: min(f.RepairTimeout, f.MaxTimeout)},
		MaxK:     f.MaxK, MaxTimeout: f.MaxTimeout, ShareValues: f.sharing() == "values", Log: log,
		Catalog: catalog.Options{Budget: f.SchemaTokens, Hide: f.Hide}, ModelName: f.source().identity(),
	}
	if f.Knowledge != "" {
		if config.Knowledge, err = knowledge.Open(f.Knowledge); err != nil {
			return config, fmt.Errorf("--knowledge: %w", err)
		}
	}
	if f.Skills != "" {
		if config.Skills, err = skills.Load(f.Skills); err != nil {
			return config, fmt.Errorf("--skills: %w", err)
		}
	}
	return config, nil
}

func (f *juryFlags) source() modelSource {
	return modelSource{f.Model, f.ModelURL, f.ModelKeyFile, "model", f.contextTokens()}
}

// contextTokens is what a chat may grow to: the schema, and examples, notes and four turns.
func (f *juryFlags) contextTokens() int { return f.SchemaTokens + 5000 }

func (f *juryFlags) sharing() string {
	if f.ModelURL != "" || f.Model == "none" { // even a loopback URL may be a gateway to elsewhere
		return cmp.Or(f.Share, "schema")
	}
	return cmp.Or(f.Share, "values")
}
