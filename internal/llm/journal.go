package llm

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"

	"pgjury/ensemble"
)

// A Journal keeps models' replies in a file, so that no request is paid for
// twice. Several processes may append to one.
type Journal struct {
	file *os.File

	mu      sync.Mutex
	replies map[string]ensemble.Reply
}

type entry struct {
	Key   string
	Reply ensemble.Reply
}

// OpenJournal reads or creates the journal in dir. Replies may hold values from
// rows, so it is kept from other users and out of git.
func OpenJournal(dir string) (*Journal, error) {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, err
	}
	if err := os.WriteFile(filepath.Join(dir, ".gitignore"), []byte("*\n"), 0o644); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(filepath.Join(dir, "replies.jsonl"), os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	data, err := io.ReadAll(file)
	if err != nil {
		file.Close()
		return nil, err
	}
	j := &Journal{file: file, replies: map[string]ensemble.Reply{}}
	for line := range bytes.Lines(data) {
		if e := (entry{}); json.Unmarshal(line, &e) == nil { // a kill may have cut a line short
			j.replies[e.Key] = e.Reply
		}
	}
	return j, nil
}

// Close closes the file.
func (j *Journal) Close() error { return j.file.Close() }

// Wrap returns a model that repeats the recorded replies of the model of that
// name, with their first Usage, and records new ones.
func (j *Journal) Wrap(name string, model ensemble.Model) ensemble.Model {
	return journaled{j, name, model}
}

type journaled struct {
	*Journal
	name  string
	model ensemble.Model
}

func (j journaled) Complete(ctx context.Context, req ensemble.Request) (ensemble.Reply, error) {
	request, _ := json.Marshal([]any{j.name, req})
	sum := sha256.Sum256(request)
	key := hex.EncodeToString(sum[:16])
	j.mu.Lock()
	reply, known := j.replies[key]
	j.mu.Unlock()
	if known {
		return reply, nil
	}
	reply, err := j.model.Complete(ctx, req)
	if err != nil {
		return reply, err
	}
	line, _ := json.Marshal(entry{key, reply})
	j.mu.Lock()
	defer j.mu.Unlock()
	j.replies[key] = reply
	if _, err := j.file.Write(append([]byte("\n"), line...)); err != nil {
		return reply, fmt.Errorf("recording the model's reply: %w", err)
	}
	return reply, nil
}
