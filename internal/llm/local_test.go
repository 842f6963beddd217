package llm

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"go.uber.org/goleak"
)

func TestMain(m *testing.M) {
	if filepath.Base(os.Args[0]) == "llama-server" {
		fakeServer()
	}
	retryInterval = 0
	goleak.VerifyTestMain(m)
}

// fakeServer stands in for llama-server. Its reply is its pid, process group,
// arguments and environment.
func fakeServer() {
	flag := func(name string) string { return os.Args[slices.Index(os.Args, name)+1] }
	if data, _ := os.ReadFile(flag("--model")); !strings.HasPrefix(string(data), "GGUF") {
		fmt.Println("starting\nerror loading model: bad magic\nexiting")
		os.Exit(1)
	}
	http.HandleFunc("/health", func(http.ResponseWriter, *http.Request) {})
	http.HandleFunc("/v1/chat/completions", func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer "+os.Getenv("LLAMA_API_KEY") {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		for _, text := range []string{fmt.Sprintln(os.Getpid(), syscall.Getpgrp()), fmt.Sprintln(os.Args), strings.Join(os.Environ(), " ")} {
			_, _ = fmt.Fprintf(w, "data: {\"choices\":[{\"delta\":{\"content\":%q}}]}\n\n", text)
		}
		_, _ = io.WriteString(w, `data: {"choices":[{"finish_reason":"stop"}]}`+"\n\n"+
			`data: {"choices":[],"timings":{"cache_n":5,"prompt_n":4}}`+"\n\ndata: [DONE]\n\n")
	})
	panic(http.ListenAndServe(flag("--host")+":"+flag("--port"), nil)) //nolint:gosec // a stand-in needs no timeouts
}

func installFakeServer(t *testing.T) {
	self, err := os.Executable()
	dir := t.TempDir()
	if err := errors.Join(err, os.Symlink(self, filepath.Join(dir, "llama-server"))); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", dir)
}

func startLocal(t *testing.T, model string) *Local {
	l := StartLocal(LocalConfig{Model: model})
	t.Cleanup(l.Close)
	return l
}

func modelFile(t *testing.T, content string) string {
	path := filepath.Join(t.TempDir(), "m.gguf")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func serverPID(t *testing.T, l *Local) int {
	pid, _ := strconv.Atoi(strings.Fields(mustComplete(t, l, ask("q")).Text)[0])
	if pid <= 0 {
		t.Fatal("the server gave no pid")
	}
	return pid
}

func TestLocalServerIsPrivate(t *testing.T) {
	installFakeServer(t)
	for _, name := range []string{"LLAMA_ARG_HOST", "LLAMA_ARG_TOOLS", "LLAMA_API_KEY", "PGPASSWORD", "HF_TOKEN"} {
		t.Setenv(name, "inherited")
	}
	t.Setenv("LLAMA_ARG_THREADS", "13")
	l := startLocal(t, modelFile(t, "GGUF"))
	reply := mustComplete(t, l, ask("q"))
	lines := strings.SplitN(reply.Text, "\n", 3)
	ids, args, env := strings.Fields(lines[0]), lines[1], lines[2]
	_, key, _ := strings.Cut(env, "LLAMA_API_KEY=")
	if ids[0] != ids[1] || len(key) < 20 || strings.Contains(args, key) || !strings.Contains(args, "--host 127.0.0.1") {
		t.Errorf("pid and group %v, key %q, arguments %s", ids, key, args)
	}
	if strings.Contains(env, "=inherited") || !strings.Contains(env, "LLAMA_ARG_THREADS=13") {
		t.Error("the server's environment is not filtered as documented")
	}
	if l.Status() != "" || reply.Usage.Prompt != 9 || reply.Usage.Cached != 5 {
		t.Errorf("status %q, usage %+v", l.Status(), reply.Usage)
	}
}

func TestLocalServerIsRestartedAndStopped(t *testing.T) {
	installFakeServer(t)
	l := startLocal(t, modelFile(t, "GGUF"))
	first := serverPID(t, l)
	l.mu.Lock()
	noticed := l.changed
	l.mu.Unlock()
	if err := syscall.Kill(first, syscall.SIGKILL); err != nil {
		t.Fatal(err)
	}
	<-noticed
	second := serverPID(t, l)
	if l.Close(); second == first || syscall.Kill(second, 0) == nil {
		t.Errorf("server %d, then %d, which should have ended", first, second)
	}
	mustFail(t, l, ask("q"), "stopped")
}

func TestLocalFailuresNameTheirCause(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	l := startLocal(t, modelFile(t, "text"))
	mustFail(t, l, ask("q"), "install llama.cpp")
	installFakeServer(t)
	mustFail(t, l, ask("q"), "error loading model: bad magic")
	for _, model := range []string{"gpt-4o", "missing.gguf", "a/../../b.gguf", "/no/such/file.gguf"} {
		mustFail(t, startLocal(t, model), ask("q"), "neither a file nor")
	}
}

func TestALaterQuestionRetriesTheDownload(t *testing.T) {
	installFakeServer(t)
	h := newHub(t)
	h.closed.Store(true)
	l := startLocal(t, hubModel)
	mustFail(t, l, ask("q"), "403 Forbidden")
	h.closed.Store(false)
	mustComplete(t, l, ask("q"))
}

func TestWaitingForADownloadCanBeCancelled(t *testing.T) {
	installFakeServer(t)
	h := newHub(t)
	h.serve = func(w http.ResponseWriter, r *http.Request) {
		_, _ = w.Write(weights[:len(weights)*42/100])
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
	}
	l := startLocal(t, hubModel)
	for {
		l.mu.Lock()
		status, changed := l.state.status, l.changed
		l.mu.Unlock()
		if status == "downloading the model (42%)" {
			break
		}
		<-changed
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := l.Complete(ctx, ask("q")); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
