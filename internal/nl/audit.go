package nl

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"pgjury/cache"
	"pgjury/ensemble"
)

type metrics struct {
	requests *prometheus.CounterVec
	seconds  *prometheus.HistogramVec
	tokens   *prometheus.CounterVec
	juries   *prometheus.CounterVec
}

func newMetrics() metrics {
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return prometheus.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	return metrics{
		requests: counter("pgjury_requests_total", "Questions, complaints and failing reads.", "kind", "outcome"),
		tokens:   counter("pgjury_model_tokens_total", "Tokens read and written by the model. The cached are part of the prompt.", "kind"),
		juries:   counter("pgjury_juries_total", "Juries called, by whether every call to the model got its reply.", "model"),
		seconds: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name: "pgjury_request_seconds", Help: "The time to find the SQL for a request.", Buckets: prometheus.ExponentialBuckets(0.001, 4, 10),
		}, []string{"kind"}),
	}
}

// Collectors returns the Service's metrics.
func (s *Service) Collectors() []prometheus.Collector {
	waiting := prometheus.NewGaugeFunc(prometheus.GaugeOpts{Name: "pgjury_model_calls_waiting", Help: "Calls in the queue for the model."},
		func() float64 { return float64(s.budget.Waiting()) })
	return []prometheus.Collector{s.metrics.requests, s.metrics.seconds, s.metrics.tokens, s.metrics.juries, waiting}
}

// noteJury counts a jury's cost towards the client's present request.
func (c *client) noteJury(verdict *ensemble.Verdict) {
	m, usage, model := c.service.metrics, verdict.Usage, "ok"
	if verdict.Outage != nil && !errors.Is(verdict.Outage, context.Canceled) {
		model = "failed"
	}
	m.juries.WithLabelValues(model).Inc()
	m.tokens.WithLabelValues("prompt").Add(float64(max(0, usage.Prompt)))
	m.tokens.WithLabelValues("cached").Add(float64(max(0, usage.Cached)))
	m.tokens.WithLabelValues("completion").Add(float64(max(0, usage.Completion)))
	c.tokens += int64(usage.Prompt + usage.Completion)
}

// audit completes the event of a request that began at start, and puts it in
// the trail, the metrics and the log. The log gets only what is in more.
func (c *client) audit(e cache.Event, start time.Time, level slog.Level, more ...any) {
	took, peer := time.Since(start), c.loan.Peer()
	e.Client, e.PID, e.Database, e.Role, e.Application = peer.Address, int64(peer.PID), c.login.database, c.login.user, c.login.application
	e.Tokens, e.Milliseconds, c.tokens = c.tokens, took.Milliseconds(), 0
	c.service.config.Store.Audit(e)
	c.service.metrics.requests.WithLabelValues(e.Kind, e.Outcome).Inc()
	c.service.metrics.seconds.WithLabelValues(e.Kind).Observe(took.Seconds())
	c.service.config.Log.Log(context.Background(), level, e.Kind, append([]any{
		"client", e.Client, "pid", e.PID, "database", e.Database, "role", e.Role, "outcome", e.Outcome, "tokens", e.Tokens, "ms", e.Milliseconds,
	}, more...)...)
}

// auditAnswer records how a question or complaint ended.
func (c *client) auditAnswer(j job, r reply, err error, start time.Time) {
	e := cache.Event{Kind: "question", Request: j.question, Outcome: r.source, SQL: r.sql}
	if j.sql != "" {
		e.Kind, e.Request = "complaint", j.question+"\n"+j.sql
	}
	if err == nil {
		c.audit(e, start, slog.LevelInfo)
		return
	}
	failure := asError(err)
	if e.Outcome, e.Detail, e.SQL = "failed", failure.Message, ""; failure.Code == codeNoAnswer || failure.Code == codeWrite {
		e.Outcome = "declined"
	}
	if e.Outcome == "failed" && c.tokens == 0 { // such requests are free, and must not push out the others
		e.Request = fmt.Sprintf("%.200s", e.Request)
	}
	c.audit(e, start, slog.LevelInfo, "sqlstate", failure.Code)
}
