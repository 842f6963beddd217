// Command pgjury is a PostgreSQL proxy that answers questions with a jury of model agents.
package main

import (
	"fmt"
	"os"
	"runtime/debug"

	"github.com/alecthomas/kong"

	"pgjury/internal/llm"
)

type commands struct {
	Serve   serveCommand   `cmd:"" help:"Relay clients to a Postgres server, and answer their questions."`
	Demo    demoCommand    `cmd:"" help:"Open psql through the proxy on a throwaway sample database."`
	Version versionCommand `cmd:"" help:"Print the version."`
}

func main() {
	ctx := kong.Parse(new(commands),
		kong.Name("pgjury"),
		kong.Description("A PostgreSQL proxy that answers questions with a jury of model agents."),
		kong.DefaultEnvars("PGJURY"),
		kong.Vars{"default_model": llm.DefaultModel},
	)
	ctx.FatalIfErrorf(ctx.Run())
}

type versionCommand struct{}

func (versionCommand) Run() error {
	info, _ := debug.ReadBuildInfo()
	_, err := fmt.Fprintln(os.Stdout, "pgjury", info.Main.Version)
	return err
}
