version: "2"
linters:
  enable:
    - errorlint
    - gocritic
    - misspell
    - revive
    - unconvert
    - unparam
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
