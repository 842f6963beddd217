version: "2"

run:
  tests: true
  allow-parallel-runners: true

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - funlen
    - gocognit
    - gocritic
    - intrange
    - misspell
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars
  settings:
    funlen:
      lines: 70
      statements: 45
    misspell:
      ignore-rules: [nmae] # our example of a slip
    gocognit:
      min-complexity: 25
    nolintlint:
      require-explanation: true
      require-specific: true
    depguard:
      rules:
        wire:
          files: ["**/wire/**", "!$test"]
          allow: ["pgjury/wire"]
          list-mode: lax
          deny:
            - pkg: pgjury/
              desc: wire knows no model and no parser
        ensemble:
          files: ["**/ensemble/**", "!$test"]
          deny:
            - pkg: pgjury/wire
              desc: ensemble knows a database only as an interface
            - pkg: github.com/jackc
              desc: ensemble knows a database only as an interface
            - pkg: net
              desc: ensemble opens no sockets
        parser:
          files: ["$all", "!**/internal/sqltext/**"]
          deny:
            - pkg: github.com/pganalyze/pg_query_go
              desc: go through internal/sqltext, which bounds the input and holds the only cgo
  exclusions:
    presets:
      - std-error-handling
    rules:
      # A table of cases is long without being complex.
      - path: _test\.go
        linters: [funlen]

formatters:
  enable:
    - gofmt

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
