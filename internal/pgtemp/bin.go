package pgtemp

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
)

// installDirs are where packages put the programs that they keep off PATH.
var installDirs = []string{
	"/usr/lib/postgresql/[1-9][0-9]/bin",
	"/usr/pgsql-[1-9][0-9]/bin",
	"/opt/homebrew/opt/postgresql*/bin",
	"/usr/local/opt/postgresql*/bin",
	"/Applications/Postgres.app/Contents/Versions/latest/bin",
	"/usr/local/pgsql/bin",
}

// Bin returns the path of a Postgres program such as "psql". It looks in $PGJURY_PG_BIN alone
// if that is set, and otherwise on PATH and then in the usual install directories.
func Bin(name string) (string, error) {
	if dir := os.Getenv("PGJURY_PG_BIN"); dir != "" {
		path, err := exec.LookPath(filepath.Join(dir, name))
		if err != nil {
			return "", fmt.Errorf("PGJURY_PG_BIN does not hold %s: %w", name, err)
		}
		return filepath.Abs(path)
	}
	if path, err := exec.LookPath(name); err == nil {
		return path, nil
	}
	for _, dir := range installDirs {
		if paths, _ := filepath.Glob(filepath.Join(dir, name)); len(paths) > 0 {
			return slices.Max(paths), nil // the newest version
		}
	}
	return "", fmt.Errorf("cannot find %s: install PostgreSQL, or set PGJURY_PG_BIN to the directory of its programs", name)
}

// serverBinDir returns the real directory of postgres, so that initdb is of the same version.
func serverBinDir() (string, error) {
	path, err := Bin("postgres")
	if err != nil {
		return "", err
	}
	path, err = filepath.EvalSymlinks(path)
	return filepath.Dir(path), err
}
