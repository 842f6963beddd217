package eval

import (
	"reflect"
	"strings"
	"testing"
)

func TestFormats(t *testing.T) {
	for name, test := range map[string]struct {
		file, text string
		want       Case
	}{
		"a question": {
			"a.jsonl", `{"id": "x", "db": "d", "question": "Q?", "evidence": "E.", "gold": ["SELECT 1 ORDER BY 1"], "ordered": false, "split": "test"}`,
			Case{ID: "x", Kind: Question, Database: "d", Text: "Q? E.", Gold: []string{"SELECT 1 ORDER BY 1"}, Split: "test"},
		},
		"no gold": {"a.jsonl", `{"question": "Q?"}`, Case{ID: "a.jsonl:1", Kind: Unanswerable, Text: "Q?"}},
		"a failing query": {
			"a.jsonl", `{"id": 1234567, "broken": "SELEC 1", "question": "Q?", "gold": "SELECT 1", "cause": "slip"}`,
			Case{ID: "1234567", Kind: Failure, SQL: "SELEC 1", Gold: []string{"SELECT 1"}, Group: "slip"},
		},
		"BIRD mini-dev": {
			"a.json", `[{"question_id": 0, "db_id": "d", "question": "Q?", "evidence": "", "SQL": "SELECT 1 ORDER BY 1", "difficulty": "simple"}]`,
			Case{ID: "0", Kind: Question, Database: "d", Text: "Q?", Gold: []string{"SELECT 1 ORDER BY 1"}, Group: "simple", AsSet: true},
		},
		"BIRD-Critic": {
			"a.jsonl", `{"instance_id": 3, "db_id": "d", "query": "Wrong.", "issue_sql": ["SELECT 2"], "preprocess_sql": ["CREATE TABLE t()"], "sol_sql": []}`,
			Case{ID: "3", Kind: Complaint, Database: "d", Text: "Wrong.", SQL: "SELECT 2", SetUp: []string{"CREATE TABLE t()"}},
		},
		"knowledge": {
			"a.sql", "-- Sales\n\n-- NL: Q,\n-- please?\nSELECT 1;",
			Case{ID: "a.sql:3", Kind: Question, Text: "Q, please?", Gold: []string{"SELECT 1"}},
		},
		"CSV": {
			"a.CSV", "\n SQL , Question\n,\n\"SELECT 1, 2\nORDER BY 1\", Q?\n",
			Case{ID: "a.CSV:4", Kind: Question, Text: "Q?", Gold: []string{"SELECT 1, 2\nORDER BY 1"}, Ordered: true},
		},
	} {
		got, err := parse(test.file, test.text)
		if err != nil || len(got) != 1 {
			t.Fatalf("%s: got %v, %v", name, got, err)
		}
		if got[0].Position, got[0].critic = "", nil; !reflect.DeepEqual(got[0], test.want) {
			t.Errorf("%s: got %+v, want %+v", name, got[0], test.want)
		}
	}
}

func TestABadCaseIsNamedByItsLine(t *testing.T) {
	const good = `{"question": "Q?"}`
	for text, want := range map[string]string{
		good + "\n\n{\"question\": \n":                    "a:3: the case is not valid JSON",
		"[\n" + good + ",\n{\"question\": 5}\n]":          "a:3: question cannot be a JSON number",
		"[\n" + good + "\n":                               "a:3: the JSON's brackets",
		good + "\n{\"qestion\": \"Q?\"}":                  "a:2: the case has no question",
		`{"question": "Q?", "gold": "DROP TABLE t"}`:      "a:1: a gold query must be one read",
		`{"broken": "DELETE FROM t", "gold": "SELECT 1"}`: "a:1: a failing query must be one read",
		`{"broken": "SELEC 1"}`:                           "a:1: the case has no gold",
		`{"question": "Q?", "query": "SELECT a FROM t"}`:  "a:1: the right SQL belongs in gold, not in query",
		"\n":                                 "a: the file holds no case",
		"question;sql\n":                     "a.csv:1: the first row must name",
		"question,sql\nQ?,SELECT 1, 2\n":     "a.csv:2: the row has 3 fields",
		"question,sql\nQ?,SELECT 1\n\"Q?,\n": "a.csv:3: extraneous or missing",
	} {
		file, _, _ := strings.Cut(want, ":")
		if _, err := parse(file, text); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add("a.csv", "question,sql\n\"Q\",SELECT 1\n")
	f.Add("a", `[{"question": "Q", "gold": null}, {"issue_sql": ["SELECT"], "query": "x"}]`)
	f.Fuzz(func(t *testing.T, file, text string) {
		cases, _ := parse(file, text)
		for _, c := range cases {
			if err := c.check(); err != nil || c.ID == "" {
				t.Errorf("got %+v, %v", c, err)
			}
		}
	})
}
