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
