version: "2"
run:
  build-tags: [conformance, realdata, python, faults, netns, browser, manual]
linters:
  default: standard
  enable: [bodyclose, copyloopvar, errorlint, intrange, misspell, nolintlint, revive, unconvert, usestdlibvars]
  exclusions:
    presets: [std-error-handling]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
formatters:
  enable: [gofmt]
