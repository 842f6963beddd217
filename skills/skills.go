// Package skills holds the instruction files that make the jury's agents work
// in different ways. A skill is one Markdown file: its name is the file's, and
// all of its text goes into the agent's prompt.
package skills

import (
	"bytes"
	"cmp"
	"embed"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxSize is the most bytes that a skill file may hold.
const MaxSize = 64 << 10

// Skill tells one agent how to split a problem, explore, draft and correct.
type Skill struct {
	Name string // the file's name, without its order prefix and extension
	Text string
}

//go:embed *.md
var builtin embed.FS

var orderPrefix = regexp.MustCompile(`^\d+-`)

// Builtin returns the eight skills built into the binary, in the order in
// which a jury takes them.
func Builtin() []Skill {
	all, err := readAll(builtin)
	if err != nil {
		panic(err) // the files are compiled in
	}
	return all
}

// Load reads the *.md files of dir in the order of their prefixes, as in
// 2-careful.md, and then of their names. It skips hidden files, which editors
// and archivers leave behind.
func Load(dir string) ([]Skill, error) {
	all, err := readAll(os.DirFS(dir))
	if err != nil {
		return nil, fmt.Errorf("skills directory %s: %w", dir, err)
	}
	return all, nil
}

func readAll(dir fs.FS) ([]Skill, error) {
	entries, err := fs.ReadDir(dir, ".")
	if err != nil {
		return nil, cmp.Or(errors.Unwrap(err), err) // without the path, which is "."
	}
	slices.SortStableFunc(entries, func(a, b fs.DirEntry) int { return cmp.Compare(rank(a.Name()), rank(b.Name())) })
	var all []Skill
	for _, entry := range entries {
		file, ext := entry.Name(), path.Ext(entry.Name())
		if entry.IsDir() || strings.HasPrefix(file, ".") || !strings.EqualFold(ext, ".md") {
			continue
		}
		text, err := readText(dir, file)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", file, err)
		}
		all = append(all, Skill{Name: orderPrefix.ReplaceAllString(strings.TrimSuffix(file, ext), ""), Text: text})
	}
	if len(all) == 0 {
		return nil, errors.New("it holds no .md file")
	}
	return all, nil
}

// rank is the number in a file's order prefix. Files without one come last.
func rank(file string) int {
	n, err := strconv.Atoi(strings.TrimSuffix(orderPrefix.FindString(file), "-"))
	if err != nil {
		return math.MaxInt
	}
	return n
}

func readText(dir fs.FS, name string) (string, error) {
	file, err := dir.Open(name)
	if err != nil {
		return "", err
	}
	defer file.Close()
	raw, err := io.ReadAll(io.LimitReader(file, MaxSize+1))
	if err != nil {
		return "", err
	}
	if len(raw) > MaxSize {
		return "", fmt.Errorf("the file is larger than %d KiB", MaxSize>>10)
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(encoding.UTF8Validator), raw)
	if err != nil || bytes.ContainsRune(text, 0) {
		return "", errors.New("the file is not text: save it as UTF-8")
	}
	if text = bytes.TrimSpace(text); len(text) == 0 {
		return "", errors.New("the file is empty")
	}
	return strings.ReplaceAll(string(text), "\r\n", "\n"), nil
}
