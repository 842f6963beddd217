package llm

import (
	"cmp"
	"context"
	"errors"
	"io"
	"log/slog"
	"sync"
	"time"

	"pgjury/ensemble"
)

// DefaultModel is the model that a Local runs unless told otherwise.
const DefaultModel = "Qwen/Qwen2.5-Coder-1.5B-Instruct-GGUF/qwen2.5-coder-1.5b-instruct-q4_k_m.gguf"

// LocalConfig says which model to run.
type LocalConfig struct {
	Model    string       // a .gguf file, or OWNER/REPO/FILE.gguf on Hugging Face; if empty, DefaultModel
	Context  int          // in tokens; at least 8,192
	Progress io.Writer    // for the download's progress; may be nil
	Log      *slog.Logger // may be nil
}

// Local is an ensemble.Model served by a llama-server of its own.
type Local struct {
	config LocalConfig
	stop   context.CancelFunc
	done   chan struct{}
	retry  chan struct{} // wakes the supervisor after a failure
	turn   chan struct{} // held during a request, so that waiting ones cost the server nothing

	mu      sync.Mutex
	state   state
	changed chan struct{} // closed when state is replaced
}

// state is ready if it has a client, failed if it has an error, else starting.
type state struct {
	status  string
	client  *Client
	err     error
	retryAt time.Time // zero if the failure is final
}

// retryInterval makes all the calls of one question share one failure.
var retryInterval = 2 * time.Second

const loading = "loading the model"

// StartLocal returns at once, and in the background gets the model and starts
// a server for it.
func StartLocal(config LocalConfig) *Local {
	config.Model = cmp.Or(config.Model, DefaultModel)
	config.Progress = cmp.Or(config.Progress, io.Discard)
	config.Log = cmp.Or(config.Log, slog.New(slog.DiscardHandler))
	ctx, stop := context.WithCancel(context.Background())
	l := &Local{
		config: config, stop: stop, done: make(chan struct{}), retry: make(chan struct{}, 1), turn: make(chan struct{}, 1),
		state: state{status: loading}, changed: make(chan struct{}),
	}
	go l.supervise(ctx)
	return l
}

// Complete implements ensemble.Model. It first waits as Wait does.
func (l *Local) Complete(ctx context.Context, req ensemble.Request) (ensemble.Reply, error) {
	select {
	case l.turn <- struct{}{}:
		defer func() { <-l.turn }()
	case <-ctx.Done():
		return ensemble.Reply{}, ctx.Err()
	}
	client, err := l.ready(ctx)
	if err != nil {
		return ensemble.Reply{}, err
	}
	return client.Complete(ctx, req)
}

// Wait returns once the model is ready, it cannot be had, or ctx ends. If it
// could not be had a while ago, Wait tries again.
func (l *Local) Wait(ctx context.Context) error {
	_, err := l.ready(ctx)
	return err
}

// Status says why the model is not ready, or is "" if it is.
func (l *Local) Status() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.state.status
}

// Close stops the download or the server, and waits until it has stopped.
func (l *Local) Close() {
	l.stop()
	<-l.done
}

func (l *Local) ready(ctx context.Context) (*Client, error) {
	for first := true; ; first = false {
		l.mu.Lock()
		if at := l.state.retryAt; first && !at.IsZero() && !time.Now().Before(at) {
			l.state = state{status: loading}
			l.retry <- struct{}{}
		}
		now, changed := l.state, l.changed
		l.mu.Unlock()
		if now.client != nil || now.err != nil {
			return now.client, now.err
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

func (l *Local) set(s state) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.state = s
	close(l.changed)
	l.changed = make(chan struct{})
}

func (l *Local) supervise(ctx context.Context) {
	defer close(l.done)
	defer l.set(state{status: "the model is stopped", err: errors.New("the local model is stopped")})
	for ctx.Err() == nil {
		err := l.run(ctx)
		if ctx.Err() != nil {
			return
		}
		l.config.Log.Error("the local model is unavailable", "error", err)
		l.set(state{status: "the model is unavailable", err: err, retryAt: time.Now().Add(retryInterval)})
		select {
		case <-l.retry:
		case <-ctx.Done():
		}
	}
}

// run gets the model and keeps a server running, until one fails to start.
func (l *Local) run(ctx context.Context) error {
	program, err := findServer()
	if err != nil {
		return err
	}
	model, err := fetch(ctx, l.config.Model, l.config.Progress, func(status string) { l.set(state{status: status}) })
	if err != nil {
		return err
	}
	const longestPause = 30 * time.Second
	for pause := firstPause; ; pause = min(2*pause, longestPause) {
		l.set(state{status: loading})
		server, err := startServer(ctx, program, model, max(8192, l.config.Context))
		if err != nil {
			return err
		}
		l.config.Log.Info("the local model is ready", "model", model)
		l.set(state{client: server.client})
		since := time.Now()
		if <-server.exited; ctx.Err() != nil {
			return ctx.Err()
		}
		l.set(state{status: "restarting the model"})
		if time.Since(since) > longestPause {
			pause = firstPause
		}
		l.config.Log.Warn("llama-server stopped", "cause", server.err, "output", server.output.cause(), "restart_in", pause)
		if !sleep(ctx, pause) {
			return ctx.Err()
		}
	}
}
