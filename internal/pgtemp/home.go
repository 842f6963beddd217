package pgtemp

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
)

const logFile = "log"

// A home is the private directory of one server, and the account that runs programs in it.
type home struct {
	dir    string
	binDir string
	owner  *syscall.Credential // nil for our own account
}

func newHome() (*home, error) {
	binDir, err := serverBinDir()
	if err != nil {
		return nil, err
	}
	h := &home{binDir: binDir}
	if os.Geteuid() == 0 {
		if h.owner, err = nobody(); err != nil {
			return nil, fmt.Errorf("postgres cannot run as root, and there is no other account for it: %w", err)
		}
	}
	// Not $TMPDIR, which may be too long for a socket's path or closed to the owner.
	if h.dir, err = os.MkdirTemp("/tmp", "pgjury-pg-"); err != nil {
		return nil, err
	}
	if err := h.give(h.dir); err != nil {
		return nil, errors.Join(err, os.Remove(h.dir))
	}
	return h, nil
}

func nobody() (*syscall.Credential, error) {
	account, err := user.Lookup("nobody")
	if err != nil {
		return nil, err
	}
	uid, uidErr := strconv.Atoi(account.Uid)
	gid, gidErr := strconv.Atoi(account.Gid)
	return &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}, errors.Join(uidErr, gidErr)
}

func (h *home) path(name string) string { return filepath.Join(h.dir, name) }

func (h *home) give(path string) error {
	if h.owner == nil {
		return nil
	}
	return os.Lchown(path, int(h.owner.Uid), int(h.owner.Gid))
}

// create makes a file for the owner alone. It must be new, so that root never follows a link.
func (h *home) create(name string) (*os.File, error) {
	file, err := os.OpenFile(h.path(name), os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
	if err != nil {
		return nil, err
	}
	if err := h.give(file.Name()); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

func (h *home) write(name string, content []byte) error {
	file, err := h.create(name)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	return errors.Join(err, file.Close())
}

// run starts a Postgres program as the owner, with a fresh log.
func (h *home) run(program string, args ...string) (*process, error) {
	_ = os.Remove(h.path(logFile)) // create reports a log that is still in the way
	log, err := h.create(logFile)
	if err != nil {
		return nil, err
	}
	defer log.Close()

	cmd := exec.Command(filepath.Join(h.binDir, program), args...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = h.dir, log, log
	cmd.Env = slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "PG") })
	cmd.Env = append(cmd.Env, "LC_ALL=C", "TMPDIR="+h.dir)
	// A process group of its own keeps the terminal's Ctrl-C away from it.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Credential: h.owner}
	dieWithParent(cmd.SysProcAttr)

	p, err := spawn(cmd)
	if h.owner != nil && errors.Is(err, fs.ErrPermission) {
		return nil, fmt.Errorf("postgres cannot run as root, so its programs must be readable by the user nobody: %w", err)
	}
	return p, err
}

// log returns the output of the last program run.
func (h *home) log() string {
	text, _ := os.ReadFile(h.path(logFile))
	return strings.TrimSpace(string(text))
}
