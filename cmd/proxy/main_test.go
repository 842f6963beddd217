package main

import (
	"context"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/rogpeppe/go-internal/testscript"

	"pgjury/ensemble"
	"pgjury/internal/llm/llmtest"
	"pgjury/internal/pgtemp"
	"pgjury/internal/proxytest"
	"pgjury/wire"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"pgjury": main})
}

// reply counts the customers, until it has taught itself a skill.
func reply(_ context.Context, req ensemble.Request) string {
	const skill = "Look for places."
	switch prompt := req.Messages[len(req.Messages)-1].Content; {
	case strings.HasPrefix(prompt, "Skill: "):
		return skill
	case strings.Contains(prompt, skill) && strings.Contains(prompt, "cities"):
		return "```sql\nSELECT DISTINCT city FROM customers\n```"
	}
	return "```sql\nSELECT count(*) AS customers FROM customers\n```"
}

// TestScripts runs testdata/*.txtar. The command prompts prints all that their
// model has been sent, and database makes one with some SQL for a backend.
func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "testdata",
		Setup: func(env *testscript.Env) error {
			model := llmtest.New(t, reply)
			env.Values["model"] = model
			env.Setenv("MODEL", model.URL)
			env.Setenv("PGJURY_PG_BIN", os.Getenv("PGJURY_PG_BIN"))
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"prompts": printPrompts,
			"psql":    runPsqlFile,
			"capture": func(script *testscript.TestScript, _ bool, args []string) { // NAME PATTERN, from the last output
				script.Setenv(args[0], regexp.MustCompile(args[1]).FindString(script.ReadFile("stdout")))
			},
			"database": func(script *testscript.TestScript, _ bool, args []string) {
				server, err := pgtemp.Start(t.Context(), pgtemp.Options{})
				script.Check(err)
				script.Defer(func() { script.Check(server.Stop()) })
				conn, err := pgconn.Connect(t.Context(), server.URL("postgres"))
				script.Check(err)
				defer conn.Close(t.Context())
				script.Check(conn.Exec(t.Context(), args[0]).Close())
				script.Setenv("PGJURY_BACKEND", server.URL("postgres"))
			},
		},
	})
}

// runPsqlFile sends a file through the proxy whose socket is in $WORK.
func runPsqlFile(script *testscript.TestScript, _ bool, args []string) {
	psql, err := pgtemp.Bin("psql")
	script.Check(err)
	for deadline := time.Now().Add(proxytest.Patience); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		if _, err := os.Stat(wire.SocketPath(script.Getenv("WORK"), defaultPort)); err == nil {
			break
		}
	}
	script.Check(script.Exec(psql, "-X", "-h", script.Getenv("WORK"), "-p", defaultPort, "-U", "postgres", "-f", args[0]))
}

func printPrompts(script *testscript.TestScript, _ bool, _ []string) {
	var all strings.Builder
	for _, request := range script.Value("model").(*llmtest.Server).Requests() {
		for _, message := range request.Messages {
			all.WriteString(message.Content + "\n")
		}
	}
	_, err := script.Stdout().Write([]byte(all.String()))
	script.Check(err)
}
