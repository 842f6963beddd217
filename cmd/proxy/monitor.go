package main

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"pgjury/cache"
	"pgjury/internal/nl"
	"pgjury/wire"
)

// monitor serves /metrics, /healthz and /readyz until it is closed. The proxy
// is ready while serving has not ended and its backend answers. Traffic needs
// neither the model nor the store, so they do not count.
func monitor(serving context.Context, address string, server *wire.Server, service *nl.Service, store *cache.Store) (*http.Server, error) {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("--metrics: %w", err)
	}
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(registry(server, service, store), promhttp.HandlerOpts{}))
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, r *http.Request) {
		if serving.Err() != nil {
			http.Error(w, "draining", http.StatusServiceUnavailable)
		} else if _, err := server.Backend.Probe(r.Context()); err != nil {
			http.Error(w, "the backend does not answer", http.StatusServiceUnavailable)
		} else {
			fmt.Fprintln(w, "ok")
		}
	})
	web := &http.Server{Handler: mux, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute}
	go web.Serve(listener) //nolint:errcheck // it ends only by being closed
	return web, nil
}

func registry(server *wire.Server, service *nl.Service, store *cache.Store) *prometheus.Registry {
	all := prometheus.NewRegistry()
	gauge := func(name, help string, value func() int64) {
		all.MustRegister(prometheus.NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help}, func() float64 { return float64(value()) }))
	}
	counter := func(name, help string, value func() int64) {
		all.MustRegister(prometheus.NewCounterFunc(prometheus.CounterOpts{Name: name, Help: help}, func() float64 { return float64(value()) }))
	}
	gauge("pgjury_connections", "Clients that are logged in.", func() int64 { return server.Stats().Open })
	counter("pgjury_logins_total", "Logins that succeeded.", func() int64 { return server.Stats().Logins })
	counter("pgjury_logins_refused_total", "Logins that failed.", func() int64 { return server.Stats().Refused })
	if store != nil {
		gauge("pgjury_store_up", "Whether the store can be read.", func() int64 {
			if readable, _ := store.Health(); readable {
				return 1
			}
			return 0
		})
		counter("pgjury_store_lost_records_total", "Records that could not be written.", func() int64 { _, lost := store.Health(); return lost })
	}
	all.MustRegister(service.Collectors()...)
	prometheus.WrapRegistererWithPrefix("pgjury_", all).MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return all
}
