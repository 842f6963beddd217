package llm

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

const hubModel = "owner/repo/m.gguf"

var weights = bytes.Repeat([]byte("GGUF012345"), 100_000)

// hub redirects to its one file and describes it, as Hugging Face does.
type hub struct {
	path      string // where the file should end up
	serve     http.HandlerFunc
	closed    atomic.Bool
	transfers atomic.Int32
}

func serveWeights(w http.ResponseWriter, r *http.Request) {
	http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(weights))
}

func newHub(t *testing.T) *hub {
	h, mux := &hub{serve: serveWeights}, http.NewServeMux()
	mux.HandleFunc("/owner/repo/resolve/main/m.gguf", func(w http.ResponseWriter, r *http.Request) {
		if h.closed.Load() || r.Header.Get("Authorization") != "Bearer token" {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		w.Header().Set("X-Linked-Size", strconv.Itoa(len(weights)))
		w.Header().Set("X-Linked-Etag", fmt.Sprintf(`"%x"`, sha256.Sum256(weights)))
		http.Redirect(w, r, "/file", http.StatusFound)
	})
	mux.HandleFunc("/file", func(w http.ResponseWriter, r *http.Request) {
		h.transfers.Add(1)
		h.serve(w, r)
	})
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	t.Setenv("HF_ENDPOINT", server.URL+"/")
	t.Setenv("HF_TOKEN", "token")
	t.Setenv("HOME", t.TempDir())
	t.Setenv("XDG_CACHE_HOME", "")
	cache, _ := os.UserCacheDir()
	h.path = filepath.Join(cache, "pgjury", "models", hubModel)
	return h
}

func (h *hub) mustFetch(t *testing.T, out io.Writer) {
	path, err := fetch(t.Context(), hubModel, out, func(string) {})
	if data, _ := os.ReadFile(h.path); err != nil || path != h.path || !bytes.Equal(data, weights) {
		t.Errorf("got %d bytes at %q, %v", len(data), path, err)
	}
}

func TestModelIsDownloadedOnce(t *testing.T) {
	h := newHub(t)
	var wg sync.WaitGroup
	var out strings.Builder
	for range 3 {
		wg.Go(func() { h.mustFetch(t, &out) })
	}
	wg.Wait()
	if h.mustFetch(t, &out); h.transfers.Load() != 1 || !strings.HasSuffix(out.String(), "m.gguf (MiB): 100% of 1\n") {
		t.Errorf("%d transfers:\n%s", h.transfers.Load(), &out)
	}
}

func TestBrokenDownloadResumes(t *testing.T) {
	for _, honoursRange := range []bool{true, false} {
		h := newHub(t)
		h.serve = func(w http.ResponseWriter, r *http.Request) {
			if h.transfers.Load() == 1 {
				_, _ = w.Write(weights[:300_000])
				_ = http.NewResponseController(w).Flush()
				panic(http.ErrAbortHandler)
			}
			if got := r.Header.Get("Range"); got != "bytes=300000-" {
				t.Errorf("Range: %q", got)
			}
			if !honoursRange {
				r.Header.Del("Range")
			}
			serveWeights(w, r)
		}
		device, err := os.OpenFile(os.DevNull, os.O_WRONLY, 0) // gets the bar
		if err != nil {
			t.Fatal(err)
		}
		h.mustFetch(t, device)
		_ = device.Close()
	}
}

func TestWholePartIsKept(t *testing.T) {
	h := newHub(t)
	h.mustFetch(t, io.Discard)
	if err := os.Rename(h.path, h.path+".part"); err != nil {
		t.Fatal(err)
	}
	h.mustFetch(t, io.Discard)
}

func TestDamagedDownloadIsDiscarded(t *testing.T) {
	for want, body := range map[string][]byte{
		"SHA-256": slices.Concat(weights[:len(weights)-1], []byte("x")), "has 10 bytes": weights[:10], "not a GGUF": []byte("<html>"),
	} {
		h := newHub(t)
		h.serve = func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(body) }
		_, err := fetch(t.Context(), hubModel, io.Discard, func(string) {})
		if err == nil || !strings.Contains(err.Error(), want) || isFile(h.path) || isFile(h.path+".part") {
			t.Errorf("got %v, want %q and no file", err, want)
		}
	}
}
