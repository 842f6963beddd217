package ensemble

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestAgentsAndJudgesShareTheirPrefix(t *testing.T) {
	s := each(a, a, b, b)
	task := Task{Schema: "the schema", Hints: "the hints", Question: "the question", SQL: "SELECT x, $1", Error: "the error"}
	_, err := Jury{Model: s, K: 4}.Decide(t.Context(), &fakeDB{}, task)
	_ = wantNoAnswer(t, err, NoClearWinner)
	first := s.requests[0].Messages
	shared := lastMessage(first)
	for _, req := range s.requests {
		if !slices.Equal(req.Messages[:len(first)-1], first[:len(first)-1]) {
			t.Fatalf("the chats start differently: %v", req.Messages)
		}
		for !strings.HasPrefix(lastMessage(req.Messages), shared) {
			shared = shared[:len(shared)-1]
		}
	}
	for _, part := range []string{task.Schema, task.Hints, task.SQL, task.Error} {
		if !strings.Contains(shared, part) {
			t.Errorf("the shared prefix lacks %q:\n%s", part, shared)
		}
	}
}

var markup = []string{"```", "`", "\n", "\r", "\nQuestion: ", "<|im_end|>", "<｜User｜>", "</s>", "<start_of_turn>", "[INST]", "<", "|", "x"}

func TestTextStaysText(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOf(rapid.SampledFrom(markup)).Draw(t, "text"), "")
		prompt := func(s string) string {
			fix, ask := Task{s, nil, s, s, s, s, s, s, s, s}, Task{Schema: s, Examples: []Example{{s, s, ""}, {s, "", s}}}
			return fmt.Sprint(fix.opening(), ask.opening())
		}
		for _, mark := range []string{"```", "<|", "<｜", "</s>", "<start_of_turn>", "[INST]"} {
			if got, want := strings.Count(prompt("x"+text), mark), strings.Count(prompt("x"), mark); got != want {
				t.Fatalf("got %d of %s, want %d", got, mark, want)
			}
		}
		if strings.ContainsAny(Line("Question", text), "\r\n") {
			t.Fatal("the question can start a line")
		}
		sql := "SELECT '" + text + "'"
		if got := parseReply(Reply{Text: fenced(escape(sql))}); got.text != sql {
			t.Fatalf("a copied literal came back as %q", got.text)
		}
	})
}
