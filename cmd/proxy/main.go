// Command pgjury is a PostgreSQL proxy that answers questions with a jury of model agents.
package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"github.com/alecthomas/kong"

	"pgjury/internal/llm"
)

type commands struct {
	Serve   serveCommand   `cmd:"" help:"Relay clients to a Postgres server, and answer their questions."`
	Demo    demoCommand    `cmd:"" help:"Open psql through the proxy on a throwaway sample database."`
	Eval    evalCommand    `cmd:"" help:"Measure the jury and its baselines on cases with known answers."`
	Train   trainCommand   `cmd:"" help:"Learn skills that cover one another's misses on your own cases."`
	Skills  skillsCommand  `cmd:"" help:"List or export the skills."`
	Check   checkCommand   `cmd:"" help:"Test the backend, login, TLS, model and store that serve would use."`
	Fixes   fixesCommand   `cmd:"" help:"List failing queries with their fixes, and approve or reject those."`
	Audit   auditCommand   `cmd:"" help:"Print the last questions and repairs."`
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

func interruptible() (context.Context, context.CancelFunc) {
	return signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
}

// version is set by a release build.
var version string

type versionCommand struct{}

func (versionCommand) Run() error {
	info, _ := debug.ReadBuildInfo()
	_, err := fmt.Fprintln(os.Stdout, "pgjury", cmp.Or(version, info.Main.Version))
	return err
}
