.PHONY: bench build compat demo lint release soak test

# The packages that need no cgo, and so can be compiled for another system.
PORTABLE = go list -f '{{if .GoFiles}}{{.ImportPath}} {{.Deps}}{{end}}' ./... | awk '!/pg_query_go/ {print $$1}'

# Property tests draw the same cases every time, unless this is changed. 0 draws new ones.
export RAPID_SEED ?= 1

build:
	go build -o bin/pgjury ./cmd/proxy

demo: build
	@scripts/demo.sh bin/pgjury

lint:
	go vet -tags compat ./...
	go tool -modfile=tools/go.mod golangci-lint run --build-tags compat ./...
	GOOS=darwin go build $$($(PORTABLE))

test: lint
	pg_bin=$$(scripts/tool.sh postgres) && PGJURY_PG_BIN=$$pg_bin go test -race ./... && \
		PGJURY_PG_BIN=$$pg_bin go test -tags portable ./wire

# Real drivers and tools against the binary: see docs/clients.md.
compat: build
	scripts/compat.sh bin/pgjury

# Ten minutes of traffic and faults: see docs/operating.md.
SOAK ?= 10m
soak: build
	scripts/compat.sh bin/pgjury -run TestSoak -soak $(SOAK)

release:
	scripts/release.sh
	scripts/try_release.sh

# WORK picks rows of the relay's table by a regular expression.
bench: build
	pg_bin=$$(scripts/tool.sh postgres) && pgbouncer=$$(scripts/tool.sh pgbouncer) && \
		PGJURY_PG_BIN=$$pg_bin PATH=$$PWD/bin:$$pgbouncer:$$PATH \
		go test -p 1 -timeout 1h -run '^$$' -bench 'Relay/$(WORK)|Transactions|Question|Repair|SchemaSize|ValueLookup' ./internal/bench ./internal/nl
