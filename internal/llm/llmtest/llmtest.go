// Package llmtest serves a scripted model over the OpenAI chat API, for tests.
package llmtest

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"

	"github.com/sashabaranov/go-openai"

	"pgjury/ensemble"
)

// Model is the name of the only model that a Server lists.
const Model = "scripted"

// Server is an endpoint whose replies come from a script.
type Server struct {
	URL string // the base URL, ending in /v1

	mu       sync.Mutex
	requests []ensemble.Request
}

// New starts a Server that stops when the test ends. The script is called
// concurrently; its ctx ends when the caller hangs up or the test ends.
func New(t testing.TB, script func(ctx context.Context, req ensemble.Request) string) *Server {
	s, mux := &Server{}, http.NewServeMux()
	mux.HandleFunc("GET /v1/models", func(w http.ResponseWriter, _ *http.Request) {
		_ = json.NewEncoder(w).Encode(openai.ModelsList{Models: []openai.Model{{ID: Model}}})
	})
	mux.HandleFunc("POST /v1/chat/completions", func(w http.ResponseWriter, r *http.Request) {
		req, err := decode(r.Body)
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		s.mu.Lock()
		s.requests = append(s.requests, req)
		s.mu.Unlock()
		_ = json.NewEncoder(w).Encode(encode(req, script(r.Context(), req)))
	})
	server := httptest.NewServer(mux)
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	s.URL = server.URL + "/v1"
	return s
}

// Requests returns the chat requests received so far.
func (s *Server) Requests() []ensemble.Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

func decode(body io.Reader) (ensemble.Request, error) {
	data, err := io.ReadAll(body) // net/http notices a hang-up only after the body's end
	if err != nil {
		return ensemble.Request{}, err
	}
	var chat struct {
		ensemble.Request
		Limit int `json:"max_tokens"`
	}
	err = json.Unmarshal(data, &chat)
	chat.MaxTokens = chat.Limit
	return chat.Request, err
}

// encode counts a token for every two bytes.
func encode(req ensemble.Request, text string) openai.ChatCompletionResponse {
	usage := openai.Usage{CompletionTokens: (len(text) + 1) / 2}
	for _, m := range req.Messages {
		usage.PromptTokens += (len(m.Content) + 1) / 2
	}
	message := openai.ChatCompletionMessage{Role: openai.ChatMessageRoleAssistant, Content: text}
	return openai.ChatCompletionResponse{
		Model: Model, Usage: usage,
		Choices: []openai.ChatCompletionChoice{{Message: message, FinishReason: openai.FinishReasonStop}},
	}
}
