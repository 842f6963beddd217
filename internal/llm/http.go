package llm

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/sashabaranov/go-openai"
)

const (
	maxResponse = 8 << 20
	maxRetries  = 4
	maxPause    = time.Minute     // a longer Retry-After is reported instead
	maxLoading  = 5 * time.Minute // of 503s from a server that is loading its model
	firstPause  = 250 * time.Millisecond
)

func newHTTPClient(proxy func(*http.Request) (*url.URL, error)) *http.Client {
	return &http.Client{
		Transport: &http.Transport{
			Proxy: proxy, DialContext: (&net.Dialer{Timeout: 10 * time.Second}).DialContext, ForceAttemptHTTP2: true,
			TLSHandshakeTimeout: 10 * time.Second, IdleConnTimeout: time.Minute, MaxIdleConnsPerHost: 64,
		},
		CheckRedirect: func(next *http.Request, via []*http.Request) error {
			if first := via[0].URL; next.URL.Host != first.Host || next.URL.Scheme != first.Scheme || len(via) > 5 {
				return fmt.Errorf("refusing a redirect to %s://%s", next.URL.Scheme, next.URL.Host)
			}
			return nil
		},
	}
}

// exchange carries one call of go-openai's and fills its gaps: fields that it
// omits, retries, a bound on the reply, and fields that it does not decode.
type exchange struct {
	*Client
	zeroTemperature bool
	body            []byte // of the last response
}

func (x *exchange) api() *openai.Client {
	config := openai.DefaultConfig(x.key)
	config.BaseURL = (&url.URL{Scheme: x.base.Scheme, User: x.base.User, Host: x.base.Host, Path: x.base.Path}).String()
	config.HTTPClient = x
	return openai.NewClientWithConfig(config)
}

// Do implements openai.HTTPDoer.
func (x *exchange) Do(req *http.Request) (*http.Response, error) {
	body, err := x.amend(req.Body)
	if err != nil {
		return nil, err
	}
	ctx, start := req.Context(), time.Now()
	for retries := 0; ; retries++ {
		resp, err := x.send(req, body)
		if err == nil {
			return resp, nil
		}
		pause, ok := retryPause(err, retries, time.Since(start))
		if deadline, set := ctx.Deadline(); !ok || set && time.Until(deadline) < pause || !sleep(ctx, pause) {
			return nil, err
		}
	}
}

// amend restores what go-openai leaves out for being zero or empty, and adds what it does not know.
func (x *exchange) amend(body io.Reader) ([]byte, error) {
	if body == nil {
		return nil, nil
	}
	var fields map[string]any
	decoder := json.NewDecoder(body)
	decoder.UseNumber()
	if err := decoder.Decode(&fields); err != nil {
		return nil, err
	}
	messages, _ := fields["messages"].([]any)
	for _, m := range messages {
		if message, ok := m.(map[string]any); ok && message["content"] == nil {
			message["content"] = ""
		}
	}
	if x.zeroTemperature {
		fields["temperature"] = 0
	}
	if x.stream {
		fields["return_progress"] = true // llama-server then also writes while it reads the prompt
		fields["timings_per_token"] = true
	}
	return json.Marshal(fields)
}

func (x *exchange) send(original *http.Request, body []byte) (*http.Response, error) {
	req, err := http.NewRequestWithContext(original.Context(), original.Method, original.URL.String(), bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	req.Header, req.URL.RawQuery = original.Header, x.base.RawQuery
	resp, err := x.http.Do(req)
	if err != nil {
		return nil, err
	}
	defer func(body io.Closer) { _ = body.Close() }(resp.Body)
	x.body, err = io.ReadAll(io.LimitReader(resp.Body, maxResponse+1))
	switch {
	case err != nil:
		return nil, err
	case len(x.body) > maxResponse:
		return nil, fmt.Errorf("the reply is over %d MB", maxResponse>>20)
	case resp.StatusCode != http.StatusOK:
		return nil, &statusError{resp.StatusCode, string(x.body), retryAfter(resp.Header)}
	case !x.stream && !json.Valid(x.body):
		return nil, fmt.Errorf("the reply is not JSON; check the model URL: %s", x.body)
	}
	resp.Body = io.NopCloser(bytes.NewReader(x.body))
	return resp, nil
}

// A quote inside a JSON string is escaped, so no reply text can match.
var cacheCount = regexp.MustCompile(`"cache_n":\s*(\d+)`)

// cachedTokens reads llama-server's timings.
func (x *exchange) cachedTokens() (n int) {
	if match := cacheCount.FindSubmatch(x.body); match != nil {
		n, _ = strconv.Atoi(string(match[1]))
	}
	return n
}

type statusError struct {
	code       int
	body       string
	retryAfter time.Duration // negative if not given
}

func (e *statusError) Error() string {
	status := fmt.Sprintf("%d %s", e.code, http.StatusText(e.code))
	if e.code == http.StatusUnauthorized {
		return status + "; check the API key" // the body may quote part of it
	}
	if e.retryAfter > 0 {
		status += fmt.Sprintf(" (retry after %v)", e.retryAfter.Round(time.Second))
	}
	return status + ": " + errorText([]byte(e.body))
}

func errorText(body []byte) string {
	var reply openai.ErrorResponse
	if json.Unmarshal(body, &reply) == nil && reply.Error != nil {
		return reply.Error.Message
	}
	return string(body)
}

func retryAfter(header http.Header) time.Duration {
	value := header.Get("Retry-After")
	if date, err := http.ParseTime(value); err == nil {
		return max(0, time.Until(date))
	}
	if pause, err := time.ParseDuration(value + "s"); err == nil {
		return pause
	}
	return -1
}

// retryPause says whether to try again after err, and how soon.
func retryPause(err error, retries int, elapsed time.Duration) (time.Duration, bool) {
	pause := firstPause<<min(retries, 3) + rand.N(firstPause) // jitter parts the K agents
	var status *statusError
	if !errors.As(err, &status) {
		dropped := errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, syscall.ECONNRESET) || errors.Is(err, syscall.EPIPE)
		return pause, dropped && retries < maxRetries
	}
	body := strings.ToLower(status.body)
	if status.code == http.StatusServiceUnavailable && strings.Contains(body, "loading") {
		return pause, elapsed < maxLoading
	}
	if status.retryAfter >= 0 {
		pause = status.retryAfter
	}
	passing := status.code >= http.StatusInternalServerError || status.code == http.StatusRequestTimeout || status.code == http.StatusConflict ||
		status.code == http.StatusTooManyRequests && !strings.Contains(body, "insufficient_quota")
	return pause, passing && retries < maxRetries && pause <= maxPause
}

// sleep reports whether d passed before ctx ended.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}

// plain drops the URL, and any credentials in it, from an error of net/http's.
func plain(err error) error {
	if urlErr := (*url.Error)(nil); errors.As(err, &urlErr) {
		return urlErr.Err
	}
	return err
}

// redact makes text that the endpoint may have written fit to show a client:
// one short line, with no credentials.
func (c *Client) redact(text string) string {
	password, _ := c.base.User.Password()
	basic := base64.StdEncoding.EncodeToString([]byte(c.base.User.Username() + ":" + password))
	secrets := []string{c.key, c.base.RawQuery}
	if c.base.User != nil {
		secrets = append(secrets, basic, cmp.Or(password, c.base.User.Username()))
	}
	for _, values := range c.base.Query() {
		secrets = append(secrets, values...)
	}
	for _, secret := range secrets {
		if len(secret) > 3 { // a shorter one is a placeholder, and part of ordinary words
			text = strings.ReplaceAll(text, secret, "[redacted]")
		}
	}
	return oneLine(text)
}

func oneLine(text string) string {
	text = strings.ToValidUTF8(fmt.Sprintf("%.500s", text), "?")
	return strings.Join(strings.FieldsFunc(text, func(r rune) bool { return r <= ' ' }), " ")
}
