version: "3"

tasks:
  generate:
    desc: Regenerate the Go code of the templ views
    cmds:
      - go tool templ fmt views
      - go tool templ generate

  build:
    desc: Build the binaries into bin/
    cmds:
      - go build -o bin/stallwatch ./cmd/web
      - go build -o bin/gpuagent ./gpuagent

  dist:
    desc: Build the release archives, the wheel and their checksums into dist/
    cmds:
      - bash .ci/dist

  test:
    desc: Run all tests; flags go after --, as in `task test -- -race`
    cmds:
      - go test {{.CLI_ARGS}} ./...

  lint:
    desc: Check that generated code and go.mod are current, and lint
    cmds:
      - go tool templ generate -check
      - go mod tidy -diff
      - golangci-lint run

  bench:
    desc: Run the benchmarks, one package at a time
    cmds:
      - go test -p 1 -run '^$' -bench '{{.CLI_ARGS | default "."}}' ./...

  dev:
    desc: Serve on 127.0.0.1:8080, and restart when a source file changes
    cmds:
      - go tool templ generate -watch -watch-pattern '.+\.(go|templ|css|js|sql)$' -cmd 'go run ./cmd/web'
