package skills_test

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"pgjury/skills"
)

func dirWith(t *testing.T, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for name, text := range files {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func TestBuiltinSkillsAreEightShortAndDistinct(t *testing.T) {
	names, texts := map[string]bool{}, map[string]bool{}
	for _, skill := range skills.Seeds() {
		names[skill.Name], texts[skill.Text] = true, true
		if len(skill.Text) > 400 {
			t.Errorf("%s has %d bytes, which every question pays for", skill.Name, len(skill.Text))
		}
	}
	if len(names) != 8 || len(texts) != 8 {
		t.Errorf("got %d names and %d texts, want 8 of each", len(names), len(texts))
	}
	for _, name := range []string{"decompose", "direct_coder", "explore_heavy", "adversarial_checker"} {
		if !names[name] {
			t.Errorf("no skill named %s", name)
		}
	}
}

func TestLoadTakesMarkdownFilesInOrder(t *testing.T) {
	dir := dirWith(t, map[string]string{
		"10-last.md": "c", "2-zebra.MD": "b", "1-yak.md": "a", "plain.md": "d", "notes.txt": "x", "._plain.md": "\x00",
	})
	if err := os.Mkdir(filepath.Join(dir, "old.md"), 0o700); err != nil {
		t.Fatal(err)
	}
	got, err := skills.Load(dir)
	want := []skills.Skill{{Name: "yak", Text: "a"}, {Name: "zebra", Text: "b"}, {Name: "last", Text: "c"}, {Name: "plain", Text: "d"}}
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("got %v, %v; want %v", got, err, want)
	}
}

func TestLoadReadsFilesAsEditorsSaveThem(t *testing.T) {
	const clean, windows = "# Café\n\nJoin late.", "\r\n# Café\r\n\r\nJoin late.\r\n"
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(windows)
	if err != nil {
		t.Fatal(err)
	}
	for _, saved := range []string{clean, windows, "\ufeff" + windows, utf16} {
		got, err := skills.Load(dirWith(t, map[string]string{"a.md": saved}))
		if err != nil || got[0].Text != clean {
			t.Errorf("%q: got %q, %v", saved, got, err)
		}
	}
}

func TestLoadNamesTheCause(t *testing.T) {
	for _, c := range []struct{ file, text, want string }{
		{"a.txt", "x", "no .md file"},
		{"a.md", "\ufeff \r\n", "a.md: the file is empty"},
		{"a.md", strings.Repeat("x", skills.MaxSize+1), "a.md: the file is larger than 64 KiB"},
		{"a.md", "caf\xe9", "save it as UTF-8"},
		{"a.md", "h\x00i\x00", "save it as UTF-8"},
	} {
		dir := dirWith(t, map[string]string{c.file: c.text})
		if _, err := skills.Load(dir); err == nil || !strings.Contains(err.Error(), c.want) || !strings.Contains(err.Error(), dir) {
			t.Errorf("got %v, want the directory and %q", err, c.want)
		}
	}
	if _, err := skills.Load(filepath.Join(t.TempDir(), "missing")); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("missing directory: got %v", err)
	}
	if _, err := skills.Load(""); err == nil || strings.Contains(err.Error(), "%!") {
		t.Errorf("no directory: got %v", err)
	}
}
