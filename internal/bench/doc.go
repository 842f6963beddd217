// Package bench measures the binary: its relay beside PgBouncer and a direct
// connection, and its accuracy with a real model. It holds only benchmarks, for
// Linux, which docs/benchmarks.md describes.
package bench
