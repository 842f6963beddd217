package knowledge

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path"
	"strings"
	"sync"
	"time"

	"pgjury/internal/sqltext"
	"pgjury/internal/textfile"
)

const maxFolder = 32 << 20 // bytes

// checkEvery is how long a change may go unnoticed.
const checkEvery = time.Second

// A Folder keeps up with a directory of knowledge. A nil Folder is empty.
type Folder struct {
	dir string

	mu      sync.Mutex
	checked time.Time
	stamp   string
	base    *Base
	err     error
}

// Open reads the .md and .sql files under dir. Those under databases/NAME are about that database alone.
func Open(dir string) (*Folder, error) {
	f := &Folder{dir: dir}
	_, err := f.Current()
	return f, err
}

// Current returns the files as they are now. If they have a fault, it returns that and the last Base that had none.
func (f *Folder) Current() (*Base, error) {
	if f == nil {
		return nil, nil
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if time.Since(f.checked) < checkEvery {
		return f.base, f.err
	}
	f.checked = time.Now()
	var l listing
	if err := l.add(os.DirFS(f.dir), "."); err != nil {
		f.stamp, f.err = "", fmt.Errorf("the knowledge directory: %w", err)
	} else if stamp := "/" + l.stamp.String(); stamp != f.stamp {
		var base *Base
		if base, f.err = load(os.DirFS(f.dir), l.files); f.err == nil {
			f.base = base
		}
		f.stamp = stamp
	}
	return f.base, f.err
}

// A listing is the files that count, and a stamp that changes when one does.
type listing struct {
	files []string
	stamp strings.Builder
	size  int64
}

// add follows links, as which Kubernetes mounts folders. The system ends a loop of them with an error.
func (l *listing) add(dir fs.FS, name string) error {
	info, err := fs.Stat(dir, name)
	if err != nil {
		return err
	}
	if ext := strings.ToLower(path.Ext(name)); !info.IsDir() && (ext == ".md" || ext == ".sql") {
		fmt.Fprintln(&l.stamp, name, info.Size(), info.Mode(), info.ModTime().UnixNano())
		if l.files, l.size = append(l.files, name), l.size+info.Size(); l.size > maxFolder {
			return fmt.Errorf("its files hold more than %d MiB", maxFolder>>20)
		}
	}
	if !info.IsDir() {
		return nil
	}
	entries, err := fs.ReadDir(dir, name)
	for _, entry := range entries {
		if err == nil && !strings.HasPrefix(entry.Name(), ".") {
			err = l.add(dir, path.Join(name, entry.Name()))
		}
	}
	return err
}

func load(dir fs.FS, files []string) (*Base, error) {
	b, version := &Base{exact: map[string][]*Entry{}}, sha256.New()
	for _, file := range files {
		text, err := textfile.ReadFS(dir, file, maxFolder)
		if err != nil {
			return nil, err
		}
		fmt.Fprintf(version, "%q%q", file, text)
		if line, err := b.read(file, text); err != nil {
			return nil, fmt.Errorf("%s:%d: %w", file, line, err)
		}
	}
	b.Version = fmt.Sprintf("%x", version.Sum(nil)[:12])
	return b, nil
}

func (b *Base) read(file, text string) (line int, err error) {
	database := ""
	if parts := strings.Split(file, "/"); len(parts) > 2 && parts[0] == "databases" {
		database = parts[1]
	}
	add := func(line int, heading, text string, sql *sqltext.Statement) error {
		if len(text) > maxEntry || sql != nil && len(sql.SQL) > maxEntry {
			return fmt.Errorf("a paragraph, question or query is longer than %d KiB", maxEntry>>10)
		}
		e := &Entry{Position: fmt.Sprintf("%s:%d", file, line), Database: database, Text: text, Statement: sql}
		for _, other := range b.exact[fold(text)] {
			if sql != nil && other.Database == database && other.Statement.SQL != sql.SQL {
				return fmt.Errorf("the question has other SQL at %s", other.Position)
			}
		}
		e.always = strings.EqualFold(path.Base(file), "always.md")
		b.add(e, heading)
		return nil
	}
	if strings.EqualFold(path.Ext(file), ".sql") {
		return Questions(text, func(line int, question string, sql *sqltext.Statement) error { return add(line, "", question, sql) })
	}
	for _, s := range sections(text) {
		for _, note := range s.notes() {
			if err := add(note.line, s.heading, note.text, nil); err != nil {
				return note.line, err
			}
		}
	}
	return 0, nil
}
