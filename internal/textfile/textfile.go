// Package textfile reads text files as people save them.
package textfile

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Read returns a file of at most limit bytes, which is UTF-8 or what its byte
// order mark says, with LF for any line end. Its errors name the file.
func Read(path string, limit int) (string, error) {
	text, err := ReadFS(os.DirFS(filepath.Dir(path)), filepath.Base(path), limit)
	if err != nil {
		return "", fmt.Errorf("%s: %w", path, errors.Unwrap(err))
	}
	return text, nil
}

// ReadFS is like Read, for a file of dir.
func ReadFS(dir fs.FS, name string, limit int) (string, error) {
	text, err := read(dir, name, limit)
	if err != nil {
		return "", fmt.Errorf("%s: %w", name, cmp.Or(errors.Unwrap(err), err))
	}
	return text, nil
}

func read(dir fs.FS, name string, limit int) (string, error) {
	file, err := dir.Open(name)
	if err != nil {
		return "", err
	}
	defer file.Close()
	raw, err := io.ReadAll(io.LimitReader(file, int64(limit)+1))
	if err != nil {
		return "", err
	}
	if len(raw) > limit {
		return "", fmt.Errorf("the file is larger than %d KiB", limit>>10)
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(encoding.UTF8Validator), raw)
	if err != nil || bytes.ContainsRune(text, 0) {
		return "", errors.New("the file is not text: save it as UTF-8")
	}
	return strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(text)), nil
}
