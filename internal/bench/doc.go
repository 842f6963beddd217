// Package bench measures the relay beside PgBouncer and a direct connection. It
// holds only a benchmark, for Linux, which `make bench` runs.
package bench
