package ensemble

import (
	"strings"
	"testing"
)

var replies = []struct {
	reply Reply
	want  move
}{
	{Reply{Text: "```sql\nSELECT a\nFROM t;\n```"}, move{submit, "SELECT a\nFROM t"}},
	{Reply{Text: "Sure:\r\n```SQL\r\nselect a\r\n```\r\nThis lists a."}, move{submit, "select a"}},
	{Reply{Text: "```\nSELECT\n a\n```"}, move{submit, "SELECT\n a"}},
	{Reply{Text: "```SELECT\n a```"}, move{submit, "SELECT\n a"}},
	{Reply{Text: "```postgresql SELECT a```"}, move{submit, "SELECT a"}},
	{Reply{Text: "````sql\n-- all\n(SELECT a)\n````"}, move{submit, "-- all\n(SELECT a)"}},
	{Reply{Text: "```sql\nSELECT a"}, move{submit, "SELECT a"}},
	{Reply{Text: "```sql\nSET x = 1\n```"}, move{submit, "SET x = 1"}},
	{Reply{Text: "Draft:\n```sql\nSELECT a\n```\nFinal:\n```sql\nSELECT b\n```\nGives:\n```\n42\n```"}, move{submit, "SELECT b"}},
	{Reply{Text: "```sql\nSELECT a\n```\nThis query first", Truncated: true}, move{submit, "SELECT a"}},
	{Reply{Text: "SELECT a FROM t;"}, move{submit, "SELECT a FROM t"}},
	{Reply{Text: "select a from t"}, move{submit, "select a from t"}},
	{Reply{Text: "SELECT a FROM t;\n\nThis lists a."}, move{submit, "SELECT a FROM t"}},
	{Reply{Text: "```sql\n-- trial balance by month\nSELECT a\n```"}, move{submit, "-- trial balance by month\nSELECT a"}},
	{Reply{Text: "```sql\nSELECT a AS\n  trial\nFROM t\n```"}, move{submit, "SELECT a AS\n  trial\nFROM t"}},
	{Reply{Text: "```sql\nSELECT a,\n  unanswerable\nFROM t\n```"}, move{submit, "SELECT a,\n  unanswerable\nFROM t"}},
	{Reply{Text: "```sql\n-- trial\nSELECT a\n```"}, move{trial, "SELECT a"}},
	{Reply{Text: "```sql\r\n--TRIAL: see the values\r\nSELECT a\r\n```"}, move{trial, "SELECT a"}},
	{Reply{Text: "-- trial\n```sql\nSELECT a\n```"}, move{trial, "SELECT a"}},
	{Reply{Text: "**Trial:**\n```sql\nSELECT a\n```"}, move{trial, "SELECT a"}},
	{Reply{Text: "-- trial\nSELECT a"}, move{trial, "SELECT a"}},
	{Reply{Text: "UNANSWERABLE: no prices"}, move{decline, "no prices"}},
	{Reply{Text: "`UNANSWERABLE: no prices`"}, move{decline, "no prices"}},
	{Reply{Text: "I looked.\n**Unanswerable**: no prices"}, move{decline, "no prices"}},
	{Reply{Text: "```sql\n-- UNANSWERABLE: no prices\nSELECT NULL\n```"}, move{decline, "no prices"}},
	{Reply{Text: "```sql\nSELECT a FROM t WHERE b", Truncated: true}, move{}},
	{Reply{Text: "SELECT a FROM t", Truncated: true}, move{}},
	{Reply{Text: "```sql\nSELECT a\n```\nBetter:\n```sql\nSELECT b", Truncated: true}, move{}},
	{Reply{Text: "Select the rows from t"}, move{}},
	{Reply{Text: "with this schema, I would count the rows."}, move{}},
	{Reply{Text: "The answer is:\n```\n42\n```"}, move{}},
	{Reply{Text: "```sql\n```"}, move{}},
	{Reply{}, move{}},
}

func TestParseReply(t *testing.T) {
	for _, test := range replies {
		if got := parseReply(test.reply); got != test.want {
			t.Errorf("%q: got %+v, want %+v", test.reply.Text, got, test.want)
		}
	}
}

func FuzzParseReply(f *testing.F) {
	for _, test := range replies {
		f.Add(test.reply.Text, test.reply.Truncated)
	}
	f.Fuzz(func(t *testing.T, text string, truncated bool) {
		parseChoice(Reply{Text: text})
		m := parseReply(Reply{Text: text, Truncated: truncated})
		if m.kind != submit && m.kind != trial {
			return
		}
		if m.text == "" || !strings.Contains(unescape(text), m.text) {
			t.Errorf("%q is not SQL from the reply", m.text)
		}
		if truncated && strings.Count(text, fence) < 2 {
			t.Errorf("took %q, which may be cut short", m.text)
		}
	})
}

func TestParseChoice(t *testing.T) {
	for text, want := range map[string]int{
		"A": 0, " **B**\n": 1, "B. It joins.": 1, "Query B is right": 1, "The answer is A": 0, "Answer: B": 1,
		"A query must join": -1, "Both": -1, "": -1, "Query A is wrong, so query B": -1, "```sql\nSELECT A": -1,
	} {
		if got, ok := parseChoice(Reply{Text: text}); ok != (want >= 0) || ok && got != want {
			t.Errorf("%q: got %d, %v; want %d", text, got, ok, want)
		}
	}
}
