package main

import (
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"os"
	"strings"
	"time"

	"pgjury/internal/llm"
	"pgjury/internal/nl"
	"pgjury/skills"
)

// juryFlags are the flags that serve and demo share.
type juryFlags struct {
	Model        string `placeholder:"NAME" help:"With --model-url, the endpoint's name for the model. Without, a .gguf file or OWNER/REPO/FILE.gguf on Hugging Face to run locally (default ${default_model}). none leaves the relay and the repairs that need no model."`
	ModelURL     string `placeholder:"URL" help:"An OpenAI-compatible endpoint. Its key is read from $$PGJURY_MODEL_KEY."`
	ModelKeyFile string `placeholder:"FILE" help:"Read the endpoint's key from a file instead."`
	Share        string `placeholder:"schema|values" enum:",schema,values" default:"" help:"What the model may see (default: values for a local model, schema for --model-url)."`
	Skills       string `placeholder:"DIR" help:"Use the *.md files of a directory in place of the built-in skills."`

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
	case f.RepairTimeout < time.Millisecond:
		return errors.New("--repair-timeout must be at least 1ms")
	case f.MaxTimeout > 24*time.Hour:
		return errors.New("--max-timeout must be at most 24h")
	}
	if u, err := url.Parse(f.ModelURL); f.ModelURL != "" && (err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https") {
		return errors.New("--model-url must be an http or https URL, such as http://localhost:11434/v1")
	}
	return nil
}

// config also starts a local model if one is wanted, which the caller must close.
func (f *juryFlags) config(repair string, log *slog.Logger) (config nl.Config, local *llm.Local, err error) {
	if err := f.check(); err != nil {
		return config, nil, err
	}
	config = nl.Config{
		Defaults: nl.Settings{K: f.K, Timeout: f.Timeout, Cache: true, Repair: repair, RepairTimeout: min(f.RepairTimeout, f.MaxTimeout)},
		MaxK:     f.MaxK, MaxTimeout: f.MaxTimeout, Log: log,
	}
	if f.Skills != "" {
		if config.Skills, err = skills.Load(f.Skills); err != nil {
			return config, nil, fmt.Errorf("--skills: %w", err)
		}
	}
	switch {
	case f.Model == "none":
	case f.ModelURL != "":
		key, err := f.modelKey()
		if err != nil {
			return config, nil, err
		}
		// Even a loopback URL may be a gateway to elsewhere.
		config.Model, config.ShareValues = llm.New(llm.Config{URL: f.ModelURL, Model: f.Model, Key: key}), f.Share == "values"
	default:
		local = llm.StartLocal(llm.LocalConfig{Model: f.Model, Progress: os.Stderr, Log: log})
		config.Model, config.ModelStatus, config.ShareValues = local, local.Status, f.Share != "schema"
	}
	return config, local, nil
}

func (f *juryFlags) modelKey() (string, error) {
	if f.ModelKeyFile == "" {
		return strings.TrimSpace(os.Getenv("PGJURY_MODEL_KEY")), nil
	}
	key, err := readText(f.ModelKeyFile)
	if err != nil {
		return "", fmt.Errorf("--model-key-file: %w", err)
	}
	return strings.TrimSpace(string(key)), nil
}
