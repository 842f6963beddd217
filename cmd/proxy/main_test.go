package main

import (
	"context"
	"os"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"pgjury/ensemble"
	"pgjury/internal/llm/llmtest"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"pgjury": main})
}

// TestScripts runs testdata/*.txtar. Their model counts the customers, and the
// command prompts prints all that it has been sent.
func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "testdata",
		Setup: func(env *testscript.Env) error {
			model := llmtest.New(t, func(context.Context, ensemble.Request) string {
				return "```sql\nSELECT count(*) AS customers FROM customers\n```"
			})
			env.Values["model"] = model
			env.Setenv("MODEL", model.URL)
			env.Setenv("PGJURY_PG_BIN", os.Getenv("PGJURY_PG_BIN"))
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"prompts": printPrompts},
	})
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
