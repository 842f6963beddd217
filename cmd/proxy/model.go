package main

import (
	"cmp"
	"fmt"
	"log/slog"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"pgjury/ensemble"
	"pgjury/internal/llm"
	"pgjury/internal/textfile"
)

// A modelSource is a model as the flags --FLAG, --FLAG-url and --FLAG-key-file name it.
type modelSource struct {
	name, url, keyFile, flag string
	context                  int // tokens, if it is local
}

// open also returns the model as a Local if it is one, which the caller must close.
func (s modelSource) open(log *slog.Logger) (ensemble.Model, *llm.Local, error) {
	switch u, err := url.Parse(s.url); {
	case s.url != "" && (err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https"):
		return nil, nil, fmt.Errorf("--%s-url must be an http or https URL, such as http://localhost:11434/v1", s.flag)
	case s.name == "none":
		return nil, nil, nil
	case s.url == "":
		local := llm.StartLocal(llm.LocalConfig{Model: s.name, Context: s.context, Progress: os.Stderr, Log: log})
		return local, local, nil
	}
	key := os.Getenv("PGJURY_" + strings.ToUpper(strings.ReplaceAll(s.flag, "-", "_")) + "_KEY")
	if s.keyFile != "" {
		var err error
		if key, err = textfile.Read(s.keyFile, maxKeyFile); err != nil {
			return nil, nil, fmt.Errorf("--%s-key-file: %w", s.flag, err)
		}
	}
	return llm.New(llm.Config{URL: s.url, Model: s.name, Key: key}), nil, nil
}

// identity tells one model's recorded replies from another's.
func (s modelSource) identity() string { return s.name + " " + s.url }

// label is for reports, which are passed around, so it has no path or host.
func (s modelSource) label() string {
	if s.url != "" {
		return cmp.Or(s.name, "at an endpoint")
	}
	return filepath.Base(cmp.Or(s.name, llm.DefaultModel))
}
