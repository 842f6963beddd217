package llm

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/cpu"
)

var serverFlags = []string{
	"--host", "127.0.0.1", "--no-webui", "--no-slots", "--reasoning", "off", "--cache-ram", "1024",
	"--parallel", "1", // each slot has its own prefix cache, so K slots would read the schema K times
	// SQL repeats the prompt and the other agents, and a CPU checks three guessed tokens in less time than it writes one more.
	"--spec-type", "ngram-mod", "--spec-ngram-mod-n-match", "3", "--spec-ngram-mod-n-min", "1", "--spec-ngram-mod-n-max", "3",
}

// server is one run of llama-server.
type server struct {
	client *Client
	exited chan struct{}
	err    error // valid, like output, once exited is closed
	output tail
}

func findServer() (string, error) {
	program, err := exec.LookPath("llama-server")
	if err != nil {
		return "", fmt.Errorf("%w; install llama.cpp, or name an endpoint with --model-url", err)
	}
	return program, nil
}

// startServer returns once the server has loaded the model. It runs until ctx ends.
func startServer(ctx context.Context, program, model string, tokens int) (*server, error) {
	port, err := freePort(ctx)
	if err != nil {
		return nil, fmt.Errorf("finding a port for llama-server: %w", err)
	}
	key, address := rand.Text(), "http://127.0.0.1:"+port
	s := &server{client: New(Config{URL: address, Model: "local", Key: key}), exited: make(chan struct{})}
	s.client.http, s.client.stream = newHTTPClient(nil), true

	cmd := exec.CommandContext(ctx, program, append([]string{"--model", model, "--port", port, "--ctx-size", strconv.Itoa(tokens)}, serverFlags...)...)
	cmd.Env = append(serverEnv(), "LLAMA_API_KEY="+key)
	cmd.Stdout, cmd.Stderr = &s.output, &s.output
	cmd.SysProcAttr = processAttributes()
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	cmd.WaitDelay = time.Second
	go func() {
		runtime.LockOSThread() // Linux sends the death signal when the starting thread ends
		s.err = cmd.Run()
		s.client.Close()
		close(s.exited)
	}()
	for !s.healthy(ctx, address) {
		select {
		case <-s.exited:
			return nil, fmt.Errorf("llama-server could not start (%w): %s; check the model file, and that llama.cpp is recent",
				cmp.Or(s.err, errors.New("exit status 0")), s.output.cause())
		case <-time.After(50 * time.Millisecond):
		}
	}
	return s, nil
}

func (s *server) healthy(ctx context.Context, address string) bool {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, address+"/health", nil)
	if err != nil {
		return false
	}
	resp, err := s.client.http.Do(req)
	return err == nil && resp.Body.Close() == nil && resp.StatusCode == http.StatusOK
}

func freePort(ctx context.Context) (string, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	_, port, _ := net.SplitHostPort(listener.Addr().String())
	return port, listener.Close()
}

var (
	withheld = regexp.MustCompile(`^(LLAMA_|AIP_|PG|HF_|OPENAI_|(?i:\w+_proxy=))`)
	hardware = regexp.MustCompile(`^LLAMA_ARG_(THREADS|N_GPU_LAYERS|DEVICE|BATCH|FLASH_ATTN|CACHE_TYPE_[KV])=`)
)

// serverEnv is our environment without our secrets, and without llama-server's
// settings other than those about hardware, which override our defaults.
func serverEnv() []string {
	env := slices.DeleteFunc(os.Environ(), func(v string) bool { return withheld.MatchString(v) && !hardware.MatchString(v) })
	env = slices.Insert(env, 0, "LLAMA_ARG_BATCH=64")       // a request can be cancelled only between batches
	env = slices.Insert(env, 0, "LLAMA_ARG_FLASH_ATTN=off") // it is slower on a CPU
	if cpu.X86.HasAVX512BF16 {
		env = slices.Insert(env, 0, "LLAMA_ARG_CACHE_TYPE_K=bf16", "LLAMA_ARG_CACHE_TYPE_V=bf16")
	}
	// llama-server counts the host's physical cores: too many under a CPU quota, too few on a small VM.
	if n := runtime.GOMAXPROCS(0); n <= 4 || n < runtime.NumCPU() {
		env = slices.Insert(env, 0, "LLAMA_ARG_THREADS="+strconv.Itoa(n))
	}
	return env
}

// tail keeps the end of a process's output.
type tail []byte

func (t *tail) Write(p []byte) (int, error) {
	*t = append(*t, p...)
	*t = (*t)[max(0, len(*t)-8192):]
	return len(p), nil
}

// cause returns the first line that tells of an error, or else the last line.
func (t *tail) cause() string {
	lines := strings.Split(strings.TrimSpace(string(*t)), "\n")
	if i := slices.IndexFunc(lines, func(line string) bool { return strings.Contains(line, "error") }); i >= 0 {
		return oneLine(lines[i])
	}
	return oneLine(lines[len(lines)-1])
}
