package llm

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"reflect"
	"strings"
	"sync"
	"testing"
	"time"

	"pgregory.net/rapid"

	"pgjury/ensemble"
	"pgjury/internal/llm/llmtest"
)

type fields = map[string]any

// endpoint is a server that answers the nth request, whose JSON is body.
type endpoint struct {
	*httptest.Server
	mu     sync.Mutex
	bodies []fields
}

func newEndpoint(t *testing.T, answer func(w http.ResponseWriter, r *http.Request, body fields, n int)) *endpoint {
	e := &endpoint{}
	e.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var body fields
		_ = json.NewDecoder(r.Body).Decode(&body)
		e.mu.Lock()
		e.bodies = append(e.bodies, body)
		n := len(e.bodies)
		e.mu.Unlock()
		answer(w, r, body, n)
	}))
	t.Cleanup(e.Close)
	return e
}

func (e *endpoint) seen() []fields {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.bodies
}

func (e *endpoint) client(model string) *Client { return New(Config{URL: e.URL, Model: model}) }

func always(t *testing.T, status int, body string) *endpoint {
	return newEndpoint(t, func(w http.ResponseWriter, _ *http.Request, _ fields, _ int) { write(w, status, body) })
}

func write(w http.ResponseWriter, status int, body string) {
	if w.Header().Get("Retry-After") == "" {
		w.Header().Set("Retry-After", "0")
	}
	w.WriteHeader(status)
	_, _ = io.WriteString(w, body)
}

func completion(text, finish, rest string) string {
	return fmt.Sprintf(`{"choices":[{"message":{"content":%q},"finish_reason":%q}]%s}`, text, finish, rest)
}

func ask(texts ...string) ensemble.Request {
	req := ensemble.Request{MaxTokens: 100, Seed: 7}
	for _, text := range texts {
		req.Messages = append(req.Messages, ensemble.Message{Role: ensemble.User, Content: text})
	}
	return req
}

func mustComplete(t *testing.T, model ensemble.Model, req ensemble.Request) ensemble.Reply {
	t.Helper()
	reply, err := model.Complete(t.Context(), req)
	if err != nil {
		t.Fatal(err)
	}
	return reply
}

func mustFail(t *testing.T, model ensemble.Model, req ensemble.Request, want string) string {
	t.Helper()
	_, err := model.Complete(t.Context(), req)
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Fatalf("got %v, want %q", err, want)
	}
	return err.Error()
}

func TestRequestArrivesAsMade(t *testing.T) {
	server := llmtest.New(t, func(_ context.Context, req ensemble.Request) string { return "re: " + req.Messages[0].Content })
	req := ask("a <b> | c")
	req.Temperature = 0.7
	for _, suffix := range []string{"", "/v1", "/v1/", "/v1/chat/completions"} {
		reply := mustComplete(t, New(Config{URL: strings.TrimSuffix(server.URL, "/v1") + suffix}), req)
		if reply.Text != "re: a <b> | c" || reply.Usage.Prompt == 0 || !reflect.DeepEqual(server.Requests()[0], req) {
			t.Errorf("got %+v for %+v", reply, server.Requests())
		}
	}
}

func TestZeroTemperatureAndEmptyContentAreSent(t *testing.T) {
	e := always(t, 200, completion("ok", "stop", ""))
	mustComplete(t, e.client("m"), ask("", "text"))
	got := fmt.Sprint(e.seen()[0]["temperature"], e.seen()[0]["messages"])
	if want := "0 [map[content: role:user] map[content:text role:user]]"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestRetries(t *testing.T) {
	for _, c := range []struct {
		status, failures, wantRequests int
		retryAfter, body, wantErr      string
	}{
		{408, 1, 2, "", "", ""}, {409, 1, 2, "", "", ""}, {429, 2, 3, "", "", ""}, {502, 4, 5, "", "<html>", ""},
		{503, 6, 7, "", `{"error":{"message":"Loading model"}}`, ""},
		{429, 1, 2, "Mon, 01 Jan 2001 00:00:00 GMT", "", ""},
		{500, 9, 5, "", `{"error":{"message":"out of\nmemory"}}`, "500 Internal Server Error: out of memory"},
		{429, 9, 1, "3600", "", "retry after 1h"},
		{429, 9, 1, "", `{"error":{"message":"pay up","code":"insufficient_quota"}}`, "pay up"},
		{404, 9, 1, "", "no such model", "no such model"},
		{200, 9, 1, "", "<html>", "not JSON"},
		{200, 9, 1, "", `{"error":{"message":"upstream died"}}`, "upstream died"},
		{200, 9, 1, "", strings.Repeat(" ", maxResponse+1), "over 8 MB"},
		{200, 9, 1, "", completion("", "content_filter", ""), "declined"},
	} {
		e := newEndpoint(t, func(w http.ResponseWriter, _ *http.Request, _ fields, n int) {
			if w.Header().Set("Retry-After", c.retryAfter); n <= c.failures {
				write(w, c.status, c.body)
			} else {
				write(w, 200, completion("ok", "stop", ""))
			}
		})
		if c.wantErr != "" {
			mustFail(t, e.client("m"), ask("q"), c.wantErr)
		} else {
			mustComplete(t, e.client("m"), ask("q"))
		}
		if len(e.seen()) != c.wantRequests {
			t.Errorf("%d %.40s: %d requests, want %d", c.status, c.body, len(e.seen()), c.wantRequests)
		}
	}
}

func TestRetryAfterSetsThePause(t *testing.T) {
	err := &statusError{code: 429, retryAfter: retryAfter(http.Header{"Retry-After": {"7"}})}
	if pause, ok := retryPause(err, 0, 0); !ok || pause != 7*time.Second {
		t.Errorf("got %v, %v", pause, ok)
	}
}

func TestDroppedConnectionIsRetriedButRefusedOneIsNot(t *testing.T) {
	e := newEndpoint(t, func(w http.ResponseWriter, _ *http.Request, _ fields, n int) {
		if n == 1 {
			panic(http.ErrAbortHandler)
		}
		write(w, 200, completion("ok", "stop", ""))
	})
	mustComplete(t, e.client("m"), ask("q"))
	e.Close()
	mustFail(t, e.client("m"), ask("q"), "connection refused")
	_, err := e.client("m").http.Get(e.URL) //nolint:bodyclose,noctx // it fails
	if _, again := retryPause(err, 0, 0); again {
		t.Error("a refused connection would be retried")
	}
}

func TestRefusedParametersAreDroppedAndRemembered(t *testing.T) {
	for model, wantRequests := range map[string]int{"unknown": 5, "gpt-5": 3} {
		e := newEndpoint(t, func(w http.ResponseWriter, _ *http.Request, body fields, _ int) {
			for _, name := range []string{"max_tokens", "temperature", "seed"} {
				if body[name] != nil {
					write(w, 400, `{"error":{"message":"Unsupported parameter","param":"`+name+`"}}`)
					return
				}
			}
			write(w, 200, completion(fmt.Sprint(body["max_completion_tokens"]), "stop", ""))
		})
		client, req := e.client(model), ask("q")
		req.Temperature = 0.5
		mustComplete(t, client, req)
		if reply := mustComplete(t, client, ask("q")); reply.Text != "4196" || len(e.seen()) != wantRequests {
			t.Errorf("%s: got %q after %d requests", model, reply.Text, len(e.seen()))
		}
	}
}

func TestAnAdaptationThatFailsIsForgotten(t *testing.T) {
	e := always(t, 400, "max_tokens is too large")
	client := e.client("m")
	mustFail(t, client, ask("q"), "too large")
	if len(e.seen()) != 2 || client.quirks.Load() != 0 {
		t.Errorf("%d requests, quirks %b", len(e.seen()), client.quirks.Load())
	}
}

func TestAModelThatReasonsGetsRoom(t *testing.T) {
	e := newEndpoint(t, func(w http.ResponseWriter, _ *http.Request, body fields, _ int) {
		if body["max_tokens"] == 100.0 {
			write(w, 200, completion("<think>hm", "length", `,"usage":{"completion_tokens":100}`))
		} else {
			write(w, 200, completion("<think>hm</think>\nok", "stop", `,"usage":{"completion_tokens":150}`))
		}
	})
	client := e.client("m")
	for _, want := range []int{250, 150} {
		if reply := mustComplete(t, client, ask("q")); reply.Text != "ok" || reply.Truncated || reply.Usage.Completion != want {
			t.Errorf("got %+v", reply)
		}
	}
}

func TestReplies(t *testing.T) {
	cached := ensemble.Reply{Text: "a", Usage: ensemble.Usage{Prompt: 9, Cached: 5}}
	for body, want := range map[string]ensemble.Reply{
		completion("a", "stop", `,"usage":{"prompt_tokens":9,"prompt_tokens_details":{"cached_tokens":5}}`): cached,
		completion("a", "stop", `,"usage":{"prompt_tokens":9},"timings":{"cache_n":5}`):                     cached,

		completion(`"cache_n":5`, "length", ""):     {Text: `"cache_n":5`, Truncated: true},
		completion("hm\n</think>\n\na", "stop", ""): {Text: "a"},
		completion("SELECT '</think>'", "stop", ""): {Text: "SELECT '</think>'"},
	} {
		got := mustComplete(t, always(t, 200, body).client("m"), ask("q"))
		if want.Usage.Calls, want.Usage.Time = 1, max(1, got.Usage.Time); got != want {
			t.Errorf("%s: got %+v", body, got)
		}
	}
}

func TestSilentTruncationIsAnError(t *testing.T) {
	client := always(t, 200, completion("ok", "stop", `,"system_fingerprint":"fp_ollama","usage":{"prompt_tokens":4000}`)).client("m")
	mustFail(t, client, ask(strings.Repeat("word ", 5000)), "OLLAMA_CONTEXT_LENGTH")
	schema := strings.Repeat("word ", 2500)
	mustComplete(t, client, ask(schema))
	mustFail(t, client, ask(schema, "ok", strings.Repeat("row ", 200)), "read only 4000 tokens")
	mustComplete(t, always(t, 200, completion("ok", "stop", `,"usage":{"prompt_tokens":1}`)).client("m"), ask(schema))
}

func TestSeveralModelsAreListed(t *testing.T) {
	mustFail(t, always(t, 200, `{"data":[{"id":"b"},{"id":"a"}]}`).client(""), ask("q"), "there are 2: a, b")
}

func TestErrorsHoldNoCredentials(t *testing.T) {
	e := newEndpoint(t, func(w http.ResponseWriter, r *http.Request, _ fields, _ int) {
		_, password, _ := r.BasicAuth()
		write(w, 403, fmt.Sprint("denied ", r.URL, r.Header["Authorization"], password))
	})
	rapid.Check(t, func(rt *rapid.T) {
		secret := rapid.StringMatching(`S[A-Za-z0-9]{8,600}`).Draw(rt, "secret")
		for _, config := range []Config{
			{URL: e.URL, Key: secret + "\n"}, {URL: e.URL + "/v1?key=" + secret},
			{URL: strings.Replace(e.URL, "//", "//me:"+secret+"@", 1)},
		} {
			client := New(config)
			if text := mustFail(t, client, ask("q"), "denied"); strings.Contains(text, secret[:9]) || !strings.Contains(text, "[redacted]") {
				rt.Fatal(text)
			}
			client.Close()
		}
	})
	for _, url := range []string{"me:hunter2@host", "http://me:hunter2@[", ""} {
		if text := mustFail(t, New(Config{URL: url}), ask("q"), "must look like"); strings.Contains(text, "hunter2") {
			t.Error(text)
		}
	}
}

func TestRedirectToAnotherHostIsRefused(t *testing.T) {
	other := always(t, 200, completion("ok", "stop", ""))
	e := newEndpoint(t, func(w http.ResponseWriter, r *http.Request, _ fields, _ int) {
		http.Redirect(w, r, other.URL, http.StatusTemporaryRedirect)
	})
	if mustFail(t, e.client("m"), ask("q"), "refusing a redirect"); len(other.seen()) > 0 {
		t.Error("the prompt reached the other host")
	}
}

func TestCancellingHangsUp(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	hungUp := make(chan struct{})
	server := llmtest.New(t, func(ctx context.Context, _ ensemble.Request) string {
		cancel()
		<-ctx.Done()
		close(hungUp)
		return ""
	})
	if _, err := New(Config{URL: server.URL}).Complete(ctx, ask("q")); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	<-hungUp
}
