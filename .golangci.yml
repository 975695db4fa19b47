version: "2"
run:
  build-tags: [e2e]
linters:
  default: standard
  enable: [bodyclose, errorlint, gocritic, lll, misspell, nilerr, unconvert, unparam, usestdlibvars, wastedassign]
  settings:
    gocritic:
      disable-all: true
      # No call in the header of an if or a switch. headers_test.go covers assignments.
      enabled-checks: [initClause]
    lll:
      line-length: 120
      tab-width: 4
  exclusions:
    presets: [std-error-handling]
    rules:
      # A test's data is easier to read and to search for in one piece.
      - linters: [lll]
        path: _test\.go$
        source: '"[^"]{80,}"|`[^`]{80,}'
formatters:
  enable: [gofmt]
