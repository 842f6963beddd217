//go:build compat

package compat

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"pgjury/ensemble"
	"pgjury/internal/llm/llmtest"
	"pgjury/internal/proxytest"
)

// A replica is a running proxy that can be watched.
type replica struct {
	*process
	metrics string
}

// startReplica runs the binary, behind the words of a wrapper such as prlimit.
func startReplica(t *testing.T, wrapper []string, pg *postgres, modelURL string, flags ...string) replica {
	metrics := freeAddress(t)
	words := slices.Concat(wrapper, []string{installed("PGJURY"), "serve", "--backend", "postgres://" + pg.Addr + "?sslmode=disable", "--listen", "127.0.0.1:0",
		"--model", llmtest.Model, "--model-url", modelURL, "--metrics", metrics}, flags)
	return replica{daemon(t, proxyListens, words[0], words[1:]...), metrics}
}

func (r replica) get(path string) string {
	resp, err := http.Get("http://" + r.metrics + path)
	if err != nil {
		return err.Error()
	}
	defer resp.Body.Close()
	body, _ := io.ReadAll(resp.Body)
	return strings.TrimSpace(string(body))
}

// metric is 0 if there is no such line.
func (r replica) metric(name string) (value float64) {
	if match := regexp.MustCompile(`(?m)^pgjury_` + regexp.QuoteMeta(name) + ` (\S+)`).FindStringSubmatch(r.get("/metrics")); match != nil {
		value, _ = strconv.ParseFloat(match[1], 64)
	}
	return value
}

func dial(t *testing.T, url string) *pgconn.PgConn {
	conn, err := pgconn.Connect(t.Context(), url)
	proxytest.Check(t, err)
	t.Cleanup(func() { conn.Close(context.Background()) })
	return conn
}

// firstCell returns the first value that sql gives, or the SQLSTATE or text of its error.
func firstCell(conn *pgconn.PgConn, sql string) string {
	results, err := conn.Exec(context.Background(), sql).ReadAll()
	if failure, ok := errors.AsType[*pgconn.PgError](err); ok {
		return "error " + failure.Code
	} else if err != nil {
		return "error " + err.Error()
	} else if len(results) == 0 || len(results[0].Rows) == 0 {
		return ""
	}
	return string(results[0].Rows[0][0])
}

func expect(t *testing.T, got, want string) {
	t.Helper()
	if !strings.HasPrefix(got, want) {
		t.Fatalf("got %.200q, want %q", got, want)
	}
}

// Round robin sends a connection, and then its cancel, to different replicas.
const haproxyConfig = `global
  nbthread 1
  log stdout format raw daemon
listen pgjury
  log global
  mode tcp
  bind %s
  balance roundrobin
  retries 2
  option redispatch 1
  timeout connect 5s
  timeout client 1h
  timeout server 1h
  server a %s
  server b %s
`

func TestReplicasBehindHAProxy(t *testing.T) {
	t.Parallel()
	pg := startPostgres(t, "15", "")
	database, store := pg.newDatabase(t, schema), pg.URL(pg.newDatabase(t, ""))
	model := llmtest.New(t, func(ctx context.Context, req ensemble.Request) string {
		if strings.Contains(req.Messages[len(req.Messages)-1].Content, "for ever") {
			<-ctx.Done()
		}
		return scriptedModel(ctx, req)
	})
	a, b := startReplica(t, nil, pg, model.URL, "--store", store), startReplica(t, nil, pg, model.URL, "--store", store)
	balancer := freeAddress(t)
	daemon(t, `()`, installed("HAPROXY", "haproxy"), "-db", "-f", writeFile(t, t.TempDir(), "haproxy.cfg", fmt.Sprintf(haproxyConfig, balancer, a.address, b.address)))
	url := loginURL(balancer, database, "sslmode=disable")
	var onA *pgconn.PgConn
	proxytest.Eventually(t, "HAProxy listens", func() bool { onA, _ = pgconn.Connect(t.Context(), url); return onA != nil })
	onB := dial(t, url)
	if a.metric("connections") != 1 || b.metric("connections") != 1 {
		t.Fatal("the connections are not one on each replica")
	}

	expect(t, firstCell(onA, askPeople), "7")
	calls := len(model.Requests())
	if expect(t, firstCell(onB, askPeople), "7"); len(model.Requests()) != calls {
		t.Error("the second replica called the model again")
	}

	for _, sql := range []string{"select pg_sleep(60)", "nl: think for ever"} {
		outcome := make(chan string)
		go func() { outcome <- firstCell(onB, sql) }()
		if sql[0] == 's' {
			pg.direct(t, database, "call await_sleeper()")
		} else {
			proxytest.Eventually(t, "the model is called", func() bool { return len(model.Requests()) > calls })
		}
		proxytest.Check(t, onB.CancelRequest(t.Context())) // lands on a
		expect(t, <-outcome, "error 57014")
		dial(t, url) // takes b's turn
	}
	if b.metric(`request_seconds_sum{kind="question"}`) > 60 {
		t.Error("the question ended by its timeout")
	}

	expect(t, firstCell(onB, "begin"), "")
	proxytest.Check(t, a.Kill())
	expect(t, firstCell(onA, "select 1"), "error")
	expect(t, firstCell(onB, "select 1"), "1")
	expect(t, firstCell(dial(t, url), askPeople), "7")

	expect(t, b.get("/readyz"), "ok")
	proxytest.Check(t, b.Signal(syscall.SIGTERM))
	proxytest.Eventually(t, "it drains", func() bool { return b.get("/readyz") == "draining" })
	expect(t, b.get("/healthz")+firstCell(onB, "select 2; commit"), "ok2")
}

func TestAnswersSurviveAKill(t *testing.T) {
	t.Parallel()
	pg, model := startPostgres(t, "15", ""), llmtest.New(t, scriptedModel)
	database, store, calls := pg.newDatabase(t, schema), t.TempDir()+"/store.db", 0
	for range 2 {
		calls = len(model.Requests())
		r := startReplica(t, nil, pg, model.URL, "--store", store)
		expect(t, firstCell(dial(t, loginURL(r.address, database)), askPeople), "7")
		proxytest.Check(t, r.Kill())
	}
	if len(model.Requests()) != calls {
		t.Error("the model was called again")
	}
}
