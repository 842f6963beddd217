// Package compat drives the pgjury binary with real clients. Its tests need the
// build tag compat and the tools that scripts/compat.sh installs: run make compat.
//
//	clients_test.go    every client against every set-up
//	scenario_test.go   the steps that each driver takes, and what they must give
//	clients/           the scenario in Python, JavaScript and Java
//	pgx_test.go, pq_test.go, pgproto_test.go   the scenario in Go
//	orm_test.go        repair under SQLAlchemy
//	programs_test.go   Postgres's own programs
//	libpq_test.go      protocol 3.2, direct TLS and channel binding
//	pgxsuite_test.go   pgx's own tests, directly and through the proxy
//	servers_test.go    starts Postgres, PgBouncer and the proxy
//	process_test.go    runs programs
package compat
