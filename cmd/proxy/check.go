package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"pgjury/ensemble"
	"pgjury/internal/catalog"
	"pgjury/internal/eval"
	"pgjury/internal/llm"
	"pgjury/wire"
)

type checkCommand struct {
	serveFlags
	Prompt string `placeholder:"QUESTION" help:"In place of the checks, print what the model would be sent for a question. Nothing is sent."`
}

// A trouble is a failed check, and what to do about it.
type trouble struct {
	error
	fix string
}

func (c *checkCommand) Run() error {
	ctx, stop := interruptible()
	defer stop()
	config, err := c.Jury.withoutModel(c.Repair, slog.New(slog.DiscardHandler))
	if err != nil {
		return err
	}
	backend, err := wire.ParseBackend(c.Backend)
	if err != nil {
		return fmt.Errorf("--backend: %w", err)
	}
	config.Model = printer{}
	bench, err := eval.NewBench(c.Backend, config)
	if err != nil {
		return fmt.Errorf("--backend: %w", err)
	}
	defer bench.Close()
	if c.Prompt != "" {
		return printPrompt(ctx, bench, c.Prompt)
	}
	failed := 0
	report := func(name string, check func(context.Context) (string, *trouble)) bool {
		found, t := check(ctx)
		if t != nil {
			failed++
			found = fmt.Sprintf("%v\n%14sTo fix: %s", printable(t.Error()), "", t.fix)
		}
		fmt.Printf("%-4s %-8s %s\n", map[bool]string{true: "ok", false: "FAIL"}[t == nil], name, found)
		return t == nil
	}
	if report("backend", func(ctx context.Context) (string, *trouble) { return checkBackend(ctx, backend) }) &&
		report("login", func(ctx context.Context) (string, *trouble) { return checkLogin(ctx, bench) }) && len(c.Jury.Hide) > 0 {
		report("hide", func(ctx context.Context) (string, *trouble) { return checkHiding(ctx, bench, config.Catalog) })
	}
	report("TLS", c.checkTLS)
	model, local, err := c.Jury.source().open(config.Log)
	if err != nil {
		return err
	} else if local != nil {
		defer local.Close()
	}
	if report("model", func(ctx context.Context) (string, *trouble) { return c.checkModel(ctx, model, local) }) && model != nil {
		report("context", func(ctx context.Context) (string, *trouble) { return c.checkContext(ctx, model, local) })
	}
	if report("store", c.checkStore); failed > 0 {
		return fmt.Errorf("%d of the checks failed", failed)
	}
	return nil
}

func checkBackend(ctx context.Context, backend *wire.Backend) (string, *trouble) {
	encrypted, err := backend.Probe(ctx)
	switch {
	case err != nil && strings.Contains(err.Error(), "TLS"):
		return "", &trouble{err, "name the server's CA in sslrootcert and its certificate's host in --backend, or turn on ssl in the server"}
	case err != nil:
		return "", &trouble{err, "check the host and port in --backend, and the server's listen_addresses"}
	case encrypted:
		return backend.String() + " answers, over TLS", nil
	}
	return backend.String() + " answers, without TLS", nil
}

func checkLogin(ctx context.Context, bench *eval.Bench) (string, *trouble) {
	conn, err := bench.Connect(ctx)
	if err != nil {
		return "", &trouble{err, "put a client's user and database in --backend and its password in PGPASSWORD, and let pg_hba.conf admit this host by password"}
	}
	defer conn.Close(ctx)
	rows, err := conn.Query(ctx, `SELECT current_setting('server_version_num')::int >= 140000,
		format('%s may log in to %s, on PostgreSQL %s', session_user, current_database(), current_setting('server_version'))`)
	if err == nil && rows[0][0] != "t" {
		err = errors.New(rows[0][1])
	}
	if err != nil {
		return "", &trouble{err, "pgjury needs PostgreSQL 14 or later"}
	}
	return rows[0][1], nil
}

func checkHiding(ctx context.Context, bench *eval.Bench, options catalog.Options) (string, *trouble) {
	conn, err := bench.Connect(ctx)
	if err != nil {
		return "", &trouble{err, "see the login"}
	}
	defer conn.Close(ctx)
	schema, err := catalog.Load(ctx, conn, options)
	if err != nil {
		return "", &trouble{err, "let the role read the system catalogs"}
	}
	var counts []string
	for i, pattern := range options.Hide {
		if counts = append(counts, fmt.Sprint(strings.Join(pattern, "."), ": ", schema.Hidden[i])); schema.Hidden[i] == 0 {
			return "", &trouble{fmt.Errorf("%s matches nothing that this login can see", strings.Join(pattern, ".")), "check its spelling, unless it is meant for another database"}
		}
	}
	return "columns hidden by " + strings.Join(counts, ", "), nil
}

func (c *checkCommand) checkTLS(context.Context) (string, *trouble) {
	cert, err := c.certificate()
	switch {
	case err != nil:
		return "", &trouble{err, "give --tls-cert a PEM certificate, and --tls-key its key, both readable by this user"}
	case cert == nil:
		return "clients are offered none: for remote ones, set --tls-cert and --tls-key", nil
	case time.Now().After(cert.Leaf.NotAfter):
		return "", &trouble{fmt.Errorf("the certificate expired on %s", cert.Leaf.NotAfter.Format(time.DateOnly)), "renew it"}
	}
	return "the certificate is valid until " + cert.Leaf.NotAfter.Format(time.DateOnly), nil
}

func (c *checkCommand) say(ctx context.Context, model ensemble.Model, text string) (ensemble.Reply, error) {
	ctx, cancel := context.WithTimeout(ctx, c.Jury.Timeout)
	defer cancel()
	return model.Complete(ctx, ensemble.Request{Messages: []ensemble.Message{{Role: ensemble.User, Content: text}}, MaxTokens: 8})
}

func (c *checkCommand) checkModel(ctx context.Context, model ensemble.Model, local *llm.Local) (string, *trouble) {
	if model == nil {
		return "none: only checked questions and the rules' repairs work", nil
	}
	if local != nil {
		if err := local.Wait(ctx); err != nil {
			return "", &trouble{err, "put llama-server on PATH and name a .gguf file in --model, or use --model-url"}
		}
	}
	reply, err := c.say(ctx, model, "Say OK.")
	if err != nil {
		return "", &trouble{err, "check --model-url, the name in --model and the key in PGJURY_MODEL_KEY"}
	}
	return fmt.Sprintf("%s replied in %.1f s, and is shown %s", c.Jury.source().label(), reply.Usage.Time.Seconds(), c.Jury.sharing()), nil
}

func (c *checkCommand) checkContext(ctx context.Context, model ensemble.Model, local *llm.Local) (string, *trouble) {
	needed := c.Jury.contextTokens()
	if local == nil { // our own is started with as much
		reply, err := c.say(ctx, model, strings.Repeat(" the", needed)+"\nSay OK.")
		if read := reply.Usage.Prompt; err == nil && read > 0 && read < needed {
			err = fmt.Errorf("the model read %d of %d tokens", read, needed)
		}
		if err != nil {
			return "", &trouble{err, fmt.Sprintf("give the model a context of %d tokens (in Ollama, OLLAMA_CONTEXT_LENGTH), or lower --schema-tokens", needed)}
		}
	}
	return fmt.Sprintf("there is room for %d tokens", needed), nil
}

func (c *checkCommand) checkStore(ctx context.Context) (string, *trouble) {
	store, err := c.open(ctx, 0, slog.New(slog.DiscardHandler))
	if err == nil && store == nil {
		return "none: answers end with the process, and there is no audit trail", nil
	} else if err == nil {
		err = store.CheckWrite()
	}
	if err = errors.Join(err, store.Close()); err != nil {
		return "", &trouble{err, "give --store a path that this user can write, or the URL of a database in which its role can create tables"}
	}
	return "it can be read and written", nil
}

// printer is a model that prints what it is sent.
type printer struct{}

func (printer) Complete(_ context.Context, req ensemble.Request) (ensemble.Reply, error) {
	for _, message := range req.Messages {
		fmt.Printf("=== %s\n%s\n", message.Role, message.Content)
	}
	return ensemble.Reply{Text: "UNANSWERABLE"}, nil
}

func printPrompt(ctx context.Context, bench *eval.Bench, question string) error {
	err := bench.Ask(ctx, question)
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok && refusal.Code == "P0002" {
		return nil
	}
	return cmp.Or(err, errors.New("no prompt was made"))
}
