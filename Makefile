.PHONY: build demo lint test

# The packages that need no cgo, and so can be compiled for another system.
PORTABLE = go list -f '{{if .GoFiles}}{{.ImportPath}} {{.Deps}}{{end}}' ./... | awk '!/pg_query_go/ {print $$1}'

build:
	go build -o bin/pgjury ./cmd/proxy

demo: build
	@scripts/demo.sh bin/pgjury

lint:
	go vet ./...
	go tool -modfile=tools/go.mod golangci-lint run ./...
	GOOS=darwin go build $$($(PORTABLE))

test: lint
	pg_bin=$$(scripts/tool.sh postgres) && PGJURY_PG_BIN=$$pg_bin go test -race ./...
