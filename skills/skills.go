// Package skills holds the instruction files that make the jury's agents work
// in different ways. A skill is one Markdown file: its name is the file's, and
// all of its text goes into the agent's prompt.
package skills

import (
	"cmp"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"pgjury/internal/textfile"
)

// MaxSize is the most bytes that a skill file may hold.
const MaxSize = 64 << 10

// Skill tells one agent how to split a problem, explore, draft and correct.
type Skill struct {
	Name string `json:"name"` // the file's name, without its order prefix and extension
	Text string `json:"text"`
}

//go:embed seed
var embedded embed.FS

var orderPrefix = regexp.MustCompile(`^\d+-`)

// Seeds returns the skills that a jury has by default and from which training starts, in the order of their seats.
func Seeds() []Skill {
	dir, _ := fs.Sub(embedded, "seed")
	all, err := readAll(dir)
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
	_, all, err := readFiles(dir)
	if err == nil && len(all) == 0 {
		err = errors.New("it holds no .md file")
	}
	return all, err
}

func readFiles(dir fs.FS) (files []string, all []Skill, err error) {
	entries, err := fs.ReadDir(dir, ".")
	if err != nil {
		return nil, nil, cmp.Or(errors.Unwrap(err), err) // without the path, which is "."
	}
	slices.SortStableFunc(entries, func(a, b fs.DirEntry) int { return cmp.Compare(rank(a.Name()), rank(b.Name())) })
	for _, entry := range entries {
		file, ext := entry.Name(), path.Ext(entry.Name())
		if entry.IsDir() || strings.HasPrefix(file, ".") || !strings.EqualFold(ext, ".md") {
			continue
		}
		text, err := textfile.ReadFS(dir, file, MaxSize)
		if err != nil {
			return nil, nil, err
		}
		if text = strings.TrimSpace(text); text == "" {
			return nil, nil, fmt.Errorf("%s: the file is empty", file)
		}
		files, all = append(files, file), append(all, Skill{Name: orderPrefix.ReplaceAllString(strings.TrimSuffix(file, ext), ""), Text: text})
	}
	return files, all, nil
}

// rank is the number in a file's order prefix. Files without one come last.
func rank(file string) int {
	n, err := strconv.Atoi(strings.TrimSuffix(orderPrefix.FindString(file), "-"))
	if err != nil {
		return math.MaxInt
	}
	return n
}
