package llm

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"pgjury/ensemble"
	"pgjury/internal/llm/llmtest"
)

func TestJournalPaysOnceAndSurvivesAKill(t *testing.T) {
	server := llmtest.New(t, func(context.Context, ensemble.Request) string { return "hello" })
	client := New(Config{URL: server.URL})
	defer client.Close()
	dir := t.TempDir()
	ask := func(name string, seed int) ensemble.Reply {
		journal, err := OpenJournal(dir)
		if err != nil {
			t.Fatal(err)
		}
		defer journal.Close()
		reply, err := journal.Wrap(name, client).Complete(t.Context(), ensemble.Request{Seed: seed})
		if err != nil {
			t.Fatal(err)
		}
		return reply
	}
	first := ask("a", 1)
	ask("a", 2)
	path := filepath.Join(dir, "replies.jsonl")
	info, err := os.Stat(path)
	if err != nil || info.Mode().Perm() != 0o600 || os.Truncate(path, info.Size()-9) != nil {
		t.Fatalf("got %v, %v", info, err)
	}
	for range 2 {
		ask("a", 2)
		ask("b", 1)
	}
	if again := ask("a", 1); again != first || first.Usage.Calls != 1 || len(server.Requests()) != 4 {
		t.Errorf("got %+v and then %+v, in %d requests", first, again, len(server.Requests()))
	}
}

func TestCircles(t *testing.T) {
	nested := ""
	for depth := range 8 {
		nested += strings.Repeat("  ", depth) + "SELECT name FROM (\n"
	}
	for text, want := range map[string]bool{
		nested: true, "SELECT" + strings.Repeat(" a,", 40): true, "": false, "SELECT NULL, NULL, NULL, NULL, NULL, NULL": false,
		"SELECT sum(CASE WHEN month = 1 THEN total END), sum(CASE WHEN month = 2 THEN total END), sum(CASE WHEN month = 3 THEN total END)": false,
	} {
		if circles(text) != want {
			t.Errorf("circles(%q) = %v", text, !want)
		}
	}
}
