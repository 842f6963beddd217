//go:build compat

package compat

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"pgjury/internal/proxytest"
)

// programLimit ends a client that hangs.
const programLimit = 3 * time.Minute

func TestMain(m *testing.M) {
	if os.Getenv("COMPAT_PGJURY") == "" {
		fmt.Fprintln(os.Stderr, "these tests need the tools that `make compat` installs: run that")
		os.Exit(2)
	}
	// No client may be steered to another server, or away from its defaults.
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "PG") {
			os.Unsetenv(name)
		}
	}
	os.Exit(m.Run())
}

// installed returns a path under the one that scripts/compat.sh put in COMPAT_name.
func installed(name string, path ...string) string {
	return filepath.Join(os.Getenv("COMPAT_"+name), filepath.Join(path...))
}

func command(t *testing.T, program string, args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(t.Context(), programLimit)
	t.Cleanup(cancel)
	return exec.CommandContext(ctx, program, args...)
}

// output returns what cmd prints. An error holds its stderr.
func output(cmd *exec.Cmd) (string, error) {
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("%s: %w: %s", filepath.Base(cmd.Path), err, bytes.TrimSpace(stderr.Bytes()))
	}
	return string(stdout), err
}

type process struct {
	*os.Process
	address string
}

// daemon runs a program until the test ends. Its address is what ready captures from its log.
func daemon(t *testing.T, ready string, program string, args ...string) *process {
	t.Helper()
	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	proxytest.Check(t, err)
	logged := func() string {
		text, _ := os.ReadFile(log.Name())
		return string(text)
	}
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Stdout, cmd.Stderr = log, log
	proxytest.Check(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Wait() // killed
		log.Close()
		if text := logged(); t.Failed() {
			t.Logf("the end of %s's log:\n%s", filepath.Base(program), text[max(0, len(text)-1000):])
		}
	})
	var match []string
	pattern := regexp.MustCompile(ready)
	proxytest.Eventually(t, program+" listens", func() bool {
		match = pattern.FindStringSubmatch(logged())
		return match != nil
	})
	return &process{cmd.Process, match[1]}
}

func writeFile(t *testing.T, dir, name, text string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	proxytest.Check(t, os.WriteFile(path, []byte(text), 0o644))
	return path
}
