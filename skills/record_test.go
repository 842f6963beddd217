package skills

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestSaveReplacesOnlyWhatItWrote(t *testing.T) {
	dir := t.TempDir()
	record := Record{Start: Seeds()}
	if err := Save(dir, record.Skills(), record); err != nil {
		t.Fatal(err)
	}
	record = Record{Run: "a", Start: Seeds()[:2], Rounds: []Round{{Seat: 2, Variants: []Variant{{Text: "No."}, {Text: "Be bold.", Accepted: true}}}}}
	if err := Save(dir, record.Skills(), record); err != nil {
		t.Fatal(err)
	}
	want := []Skill{Seeds()[0], {Seeds()[1].Name, "Be bold."}}
	if got, err := Load(dir); !slices.Equal(got, want) {
		t.Fatalf("got %q, %v", got, err)
	}

	if err := Save(dir, Seeds(), Record{Run: "b", Start: Seeds()}); err == nil {
		t.Error("another training replaced what was learned")
	}
	if err := Save(dir, Seeds()[:2], Record{Run: "a", Start: Seeds()[:2]}); err != nil {
		t.Error(err)
	}
	if got, err := Load(dir); !slices.Equal(got, want) {
		t.Fatalf("a replay left %q, %v", got, err)
	}

	edited := filepath.Join(dir, "1-"+want[0].Name+".md")
	if err := os.WriteFile(edited, []byte("My own words."), 0o600); err != nil {
		t.Fatal(err)
	}
	err := Save(dir, record.Skills(), record)
	if got, _ := Load(dir); err == nil || !strings.Contains(err.Error(), edited) || got[0].Text != "My own words." || len(got) != 2 {
		t.Errorf("got %q, %v", got, err)
	}
}
