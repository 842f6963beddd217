package knowledge

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
)

func loadFiles(files map[string]string) (*Base, error) {
	dir := fstest.MapFS{}
	for name, text := range files {
		dir[name] = &fstest.MapFile{Data: []byte(text)}
	}
	var l listing
	if err := l.add(dir, "."); err != nil {
		return nil, err
	}
	return load(dir, l.files)
}

func positions(entries []*Entry) string {
	var all []string
	for _, e := range entries {
		all = append(all, e.Position)
	}
	return strings.Join(all, " ")
}

func TestRelevant(t *testing.T) {
	b, err := loadFiles(map[string]string{
		"terms.MD":                 "\ufeff# Revenue\r\n\r\nPaid orders only.\r\n\r\n```sql\r\n# no heading\r\n\r\nsum(total)\r\n```\r\n# Churn\r## Definition\rNo order in 90 days.",
		"list.md":                  "- VIP: over ten orders\n  in a year\n- 毛利: price less cost",
		"always.md":                "Leave out test accounts.",
		"databases/hr/pay.md":      "Revenue per head uses full-time staff.",
		"sales/q.sql":              "-- nl: Revenue by month?\n-- nl: monthly revenue\nSELECT 1;\n\n-- nl: How many customers?\nSELECT 2",
		"databases/hr/q.sql":       "-- nl: monthly revenue\nSELECT 3",
		".git/x.sql":               "nonsense",
		"databases/hr/ignored.txt": "revenue",
	})
	if err != nil {
		t.Fatal(err)
	}
	inSchema := func(term string) bool { return term == "order" }
	for question, want := range map[string]string{
		"all orders":         "always.md:1 | ",
		"our churn":          "always.md:1 terms.MD:12 | ",
		"revenue last month": "always.md:1 terms.MD:3 | sales/q.sql:1",
		"who is a VIP?":      "always.md:1 list.md:1 | ",
		"上个月的毛利":             "always.md:1 list.md:3 | ",
		"what is it?":        "always.md:1 | ",
	} {
		notes, questions := b.Relevant("shop", question, inSchema, func(e *Entry) bool { return !slices.Contains(b.Exact("shop", "monthly revenue"), e) })
		if got := positions(notes) + " | " + positions(questions); got != want {
			t.Errorf("%s: got %s, want %s", question, got, want)
		}
	}
	if notes, _ := b.Relevant("shop", "revenue", inSchema, func(*Entry) bool { return true }); !strings.HasSuffix(notes[1].Text, "sum(total)\n```") {
		t.Errorf("got the note %q", notes[1].Text)
	}
	if got := positions(b.Exact("hr", " Monthly  revenue?")); got != "databases/hr/q.sql:1 sales/q.sql:2" {
		t.Errorf("got %s", got)
	}
}

func TestALongSectionBecomesSeveralNotes(t *testing.T) {
	var text strings.Builder
	for n := range 100 {
		fmt.Fprintf(&text, "%d. term%d means something\n", n, n)
	}
	notes := sections("# Glossary\n" + text.String())[1].notes()
	if len(notes) != 100 || notes[7] != (passage{9, "Glossary: 7. term7 means something"}) {
		t.Errorf("got %d notes: %v", len(notes), notes[min(7, len(notes)-1)])
	}
}

func TestFaultsAreNamedByTheirLine(t *testing.T) {
	for text, want := range map[string]string{
		"SELECT 1":                                    "q.sql:1: SQL must come after",
		"\n-- nl: a\nDELETE FROM t":                   "q.sql:2: the question's SQL must be a read",
		"-- nl: a\nSELECT 1;\nSELECT 2":               "q.sql:1: the question's SQL: expected one statement",
		"-- nl: a\nSELECT 1\n-- nl: b\n":              "q.sql:3: the question's SQL: expected one statement",
		"-- nl:\nSELECT 1":                            "q.sql:1: the question is empty",
		"-- nl: a\nSELECT 1\n\n-- nl: A?\nSELECT 2\n": "q.sql:4: the question has other SQL at q.sql:1",
		"\xff": "q.sql: the file is not text",
	} {
		if _, err := loadFiles(map[string]string{"q.sql": text}); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add("a.md", "# A\n- b\n```\n# c\n")
	f.Add("a.sql", "-- nl: a\n-- b\nSELECT 1")
	f.Fuzz(func(t *testing.T, file, text string) {
		b := &Base{exact: map[string][]*Entry{}}
		if _, err := b.read(file, text); err == nil && slices.ContainsFunc(b.Entries, func(e *Entry) bool { return e.Text == "" || len(e.Text) > maxEntry }) {
			t.Errorf("%q gave an empty or oversized entry", text)
		}
	})
}
