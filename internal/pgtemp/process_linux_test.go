package pgtemp_test

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"testing"

	"github.com/jackc/pgx/v5"

	"pgjury/internal/pgtemp"
)

func TestServerDiesWithItsParent(t *testing.T) {
	if os.Getenv("BE_THE_PARENT") != "" {
		server := start(t, pgtemp.Options{})
		fmt.Println(server.URL("postgres"), server.SocketDir)
		_, _ = io.ReadAll(os.Stdin) // until killed
		return
	}
	parent := exec.CommandContext(t.Context(), os.Args[0], "-test.run="+t.Name())
	parent.Env = append(os.Environ(), "BE_THE_PARENT=1")
	_, stdinErr := parent.StdinPipe()
	stdout, stdoutErr := parent.StdoutPipe()
	if err := errors.Join(stdinErr, stdoutErr, parent.Start()); err != nil {
		t.Fatal(err)
	}
	var url, dir string
	if _, err := fmt.Fscanln(stdout, &url, &dir); err != nil {
		t.Fatal(err)
	}
	conn, err := pgx.Connect(t.Context(), url)
	if err != nil {
		t.Fatal(err)
	}
	defer os.RemoveAll(dir)
	defer conn.Close(t.Context())

	_ = parent.Process.Kill()
	_ = parent.Wait()
	if _, err := conn.Exec(t.Context(), "select pg_sleep(60)"); err == nil {
		t.Error("the server outlived its parent")
	}
}
