// Package bench measures the relay beside PgBouncer and a direct connection, and
// what questions and repairs add to it. It holds only benchmarks, for Linux,
// which docs/benchmarks.md describes.
package bench
