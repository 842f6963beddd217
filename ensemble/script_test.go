package ensemble

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// Replies that make the scripted model do something other than reply.
const (
	hang   = "(hang)"
	outage = "(outage)"
)

var (
	errOutage = errors.New("model is down")
	errLost   = errors.New("connection lost")
)

// script is a Model. Agent i gets agents[i], turn by turn, the last repeating.
// A reply that ends in a comma counts as cut off.
type script struct {
	agents [][]string
	judge  func(a, b string) string // given the two queries

	mu       sync.Mutex
	requests []Request
	judged   int
}

// each scripts one agent for each reply.
func each(replies ...string) *script {
	s := &script{}
	for _, reply := range replies {
		s.agents = append(s.agents, []string{reply})
	}
	return s
}

func (s *script) Complete(ctx context.Context, req Request) (Reply, error) {
	switch text := s.next(req); text {
	case hang:
		<-ctx.Done()
		return Reply{}, ctx.Err()
	case outage:
		return Reply{}, errOutage
	default:
		return Reply{Text: text, Truncated: strings.HasSuffix(text, ","), Usage: Usage{Prompt: 10, Cached: 5, Completion: 1, Calls: 1}}, nil
	}
}

func (s *script) next(req Request) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.requests = append(s.requests, req)
	if last := lastMessage(req.Messages); strings.HasSuffix(last, askToJudge) {
		s.judged++
		if s.judge == nil {
			return "A" // as small models do, whatever A is
		}
		queries := strings.Split(last, "```sql\n")
		return s.judge(firstLine(queries[len(queries)-2]), firstLine(queries[len(queries)-1]))
	}
	replies := s.agents[req.Seed-1]
	opening := slices.IndexFunc(req.Messages, func(m Message) bool { return strings.Contains(m.Content, "Method: ") })
	turn := (len(req.Messages) - opening) / 2
	return replies[min(turn, len(replies)-1)]
}

func prefers(sql string) func(a, b string) string {
	return func(_, b string) string {
		if b == sql {
			return "B"
		}
		return "A"
	}
}

func lastMessage(chat []Message) string { return chat[len(chat)-1].Content }
func firstLine(s string) string         { line, _, _ := strings.Cut(s, "\n"); return line }

// rows is a reply whose query gives fakeDB one row for each letter.
func rows(letters string) string { return fenced("SELECT " + letters) }

// fakeDB is a Database that records its queries, without a lock, so that the
// race detector sees any two at once.
type fakeDB struct{ tried []string }

func (db *fakeDB) Try(ctx context.Context, sql string, _ bool) (Result, error) {
	db.tried = append(db.tried, sql)
	words := strings.Fields(sql)
	switch {
	case words[0] == "DELETE":
		return Result{}, &Rejection{Reason: "it writes", Write: true}
	case strings.HasPrefix(words[1], "bad"):
		return Result{}, fmt.Errorf("wrapped: %w", &Rejection{Reason: "no column " + words[1]})
	case words[1] == "slip":
		result, err := db.Try(ctx, "SELECT a", false)
		result.Mended, result.Fault = "SELECT a", &Rejection{Reason: "no column slip", Unknown: "column"}
		return result, err
	case words[1] == "lost":
		return Result{}, errLost
	}
	var h Hasher
	letters := strings.Trim(words[1], "_")
	for _, letter := range []byte(letters) {
		h.Add([][]byte{{letter}})
	}
	return Result{Digest: h.Sum(), Rows: len(letters), Ordered: strings.Contains(sql, "ORDER BY"), Preview: "rows " + letters}, nil
}

var question = Task{Schema: "t(a int)", Question: "how many?"}

func decide(t *testing.T, s *script) (*Verdict, error) {
	t.Helper()
	return Jury{Model: s, K: len(s.agents)}.Decide(t.Context(), &fakeDB{}, question)
}

func wantNoAnswer(t *testing.T, err error, kind NoAnswerKind) *NoAnswer {
	t.Helper()
	var none *NoAnswer
	if !errors.As(err, &none) || none.Kind != kind {
		t.Fatalf("got error %#v, want NoAnswer of kind %d", err, kind)
	}
	return none
}
