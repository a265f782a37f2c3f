version: "2"

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - gocritic
    - misspell
    - nilerr
    - nolintlint
    - revive
    - rowserrcheck
    - sqlclosecheck
    - unconvert
  settings:
    depguard:
      rules:
        domain:
          files: ["**/internal/**", "!$test"]
          deny:
            - { pkg: stallwatch/db, desc: the domain declares what it needs of a store }
            - { pkg: stallwatch/views, desc: data flows from the domain to the pages }
            - { pkg: stallwatch/handlers, desc: data flows from the domain to the pages }
        agent:
          files: ["**/gpuagent/**"]
          deny:
            - { pkg: github.com/mattn/go-sqlite3, desc: the agent stays small and builds without cgo }
            - { pkg: database/sql, desc: the agent has no database }
            - { pkg: stallwatch/db, desc: the agent has no database }
            - { pkg: stallwatch/handlers, desc: it would bring SQLite in }
            - { pkg: stallwatch/internal/report$, desc: the server computes reports; read its JSON }
        readers:
          files: ["**/bundle/read/**", "!$test"]
          deny:
            - { pkg: stallwatch/internal/bundle/read, desc: a reader knows nothing of the others }
        views:
          files: ["**/views/**"]
          deny:
            - { pkg: stallwatch/db, desc: handlers fetch what a page shows }
  exclusions:
    generated: lax
    presets: [std-error-handling]

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [stallwatch]
