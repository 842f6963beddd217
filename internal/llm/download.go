package llm

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"time"

	"pgjury/internal/progress"
)

const stallTimeout = time.Minute

var (
	hubName    = regexp.MustCompile(`^(\w[\w.-]*/\w[\w.-]*)((?:/\w[\w.+-]*)+\.gguf)$`)
	errDamaged = errors.New("the download is damaged")
)

// fetch returns the path of a model, which it downloads if need be.
func fetch(ctx context.Context, model string, out io.Writer, status func(string)) (string, error) {
	if isFile(model) {
		return model, nil
	}
	name := hubName.FindStringSubmatch(model)
	if name == nil {
		return "", fmt.Errorf("model %q is neither a file nor OWNER/REPO/FILE.gguf on Hugging Face; a model on an endpoint needs --model-url", model)
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", fmt.Errorf("no place to keep the model: %w", err)
	}
	hub := strings.TrimRight(cmp.Or(os.Getenv("HF_ENDPOINT"), "https://huggingface.co"), "/")
	d := download{url: hub + "/" + name[1] + "/resolve/main" + name[2], path: filepath.Join(cache, "pgjury", "models", model), out: out, status: status}
	if isFile(d.path) {
		return d.path, nil
	}
	if err := d.run(ctx); err != nil {
		return "", fmt.Errorf("cannot download %s: %w; give --model a .gguf file, or name an endpoint with --model-url", model, plain(err))
	}
	return d.path, nil
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

// download grows path.part, and renames it to path once it is whole and checked.
type download struct {
	url, path string
	out       io.Writer
	status    func(string)

	size   int64  // as the hub gave it, else 0
	sha256 string // likewise, else ""
}

func (d *download) run(ctx context.Context) error {
	lock, err := d.lock(ctx)
	if err != nil {
		return err
	}
	defer func() { _ = lock.Close() }()
	if isFile(d.path) {
		return nil
	}
	d.status("downloading the model")
	part, err := os.OpenFile(d.path+".part", os.O_CREATE|os.O_RDWR|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer func() { _ = part.Close() }()
	for retries := 0; ; retries++ {
		added, err := d.extend(ctx, part)
		if err == nil {
			break
		}
		if added == 0 || retries == maxRetries {
			return err
		}
	}
	if err := d.verify(part); err != nil {
		return errors.Join(err, os.Remove(part.Name()))
	}
	if err := part.Sync(); err != nil {
		return err
	}
	return os.Rename(part.Name(), d.path)
}

// lock waits until no other process is downloading the same file.
func (d *download) lock(ctx context.Context) (*os.File, error) {
	if err := os.MkdirAll(filepath.Dir(d.path), 0o750); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(d.path+".lock", os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, err
	}
	for {
		err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
		if err == nil {
			return file, nil
		}
		d.status("waiting for another process to download the model")
		if !errors.Is(err, syscall.EWOULDBLOCK) || !sleep(ctx, firstPause) {
			return nil, errors.Join(err, file.Close())
		}
	}
}

// extend appends the rest of the file to part, and returns how much it added.
func (d *download) extend(ctx context.Context, part *os.File) (int64, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	watchdog := time.AfterFunc(stallTimeout, func() { cancel(fmt.Errorf("no data came for %v", stallTimeout)) })
	defer watchdog.Stop()
	have, err := part.Seek(0, io.SeekEnd)
	if err != nil {
		return 0, err
	}
	resp, err := d.get(ctx, have)
	if err != nil {
		return 0, err
	}
	defer func() { _ = resp.Body.Close() }()
	switch resp.StatusCode {
	case http.StatusPartialContent:
	case http.StatusRequestedRangeNotSatisfiable:
		return 0, nil // nothing is left to get
	case http.StatusOK:
		if have, err = 0, part.Truncate(0); err != nil {
			return 0, err
		}
	case http.StatusUnauthorized, http.StatusForbidden:
		return 0, fmt.Errorf("the hub answered %s (check the name; a gated model needs HF_TOKEN)", resp.Status)
	default:
		return 0, fmt.Errorf("the hub answered %s", resp.Status)
	}
	if d.size == 0 && resp.ContentLength > 0 {
		d.size = have + resp.ContentLength
	}
	bar := progress.NewBytes(d.out, "downloading "+filepath.Base(d.path), d.size)
	defer bar.Close()
	bar.Add(have)
	return io.Copy(part, io.TeeReader(resp.Body, writerFunc(func(n int) {
		watchdog.Reset(stallTimeout)
		before := bar.Percent()
		if bar.Add(int64(n)); bar.Percent() != before {
			d.status(fmt.Sprintf("downloading the model (%d%%)", bar.Percent()))
		}
	})))
}

// writerFunc is a writer that only counts.
type writerFunc func(n int)

func (f writerFunc) Write(p []byte) (int, error) {
	f(len(p))
	return len(p), nil
}

func (d *download) get(ctx context.Context, from int64) (*http.Response, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, d.url, nil)
	if err != nil {
		return nil, err
	}
	req.Close = true
	if from > 0 {
		req.Header.Set("Range", fmt.Sprintf("bytes=%d-", from))
	}
	if token := strings.TrimSpace(os.Getenv("HF_TOKEN")); token != "" {
		req.Header.Set("Authorization", "Bearer "+token)
	}
	client := newHTTPClient(http.ProxyFromEnvironment)
	defer client.CloseIdleConnections()
	client.CheckRedirect = nil // files are on other hosts, to which net/http sends no token
	resp, err := client.Do(req)
	// The hub describes the file in its redirect.
	for r := resp; r != nil; r = r.Request.Response {
		if size, err := strconv.ParseInt(r.Header.Get("X-Linked-Size"), 10, 64); err == nil {
			d.size = size
		}
		if tag := strings.Trim(r.Header.Get("X-Linked-Etag"), `W/"`); len(tag) == 2*sha256.Size {
			d.sha256 = tag
		}
	}
	return resp, err
}

func (d *download) verify(part *os.File) error {
	d.status("checking the model")
	hash, magic := sha256.New(), make([]byte, 4)
	if _, err := part.ReadAt(magic, 0); err != nil || string(magic) != "GGUF" {
		return fmt.Errorf("%w: it is not a GGUF file", errDamaged)
	}
	size, err := io.Copy(hash, io.NewSectionReader(part, 0, 1<<62))
	switch {
	case err != nil:
		return err
	case d.size > 0 && size != d.size:
		return fmt.Errorf("%w: it has %d bytes, not %d", errDamaged, size, d.size)
	case d.sha256 != "" && !strings.EqualFold(d.sha256, hex.EncodeToString(hash.Sum(nil))):
		return fmt.Errorf("%w: its SHA-256 is not the hub's", errDamaged)
	}
	return nil
}
