version: "2"

run:
  timeout: 10m

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [ldlens]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

linters:
  default: standard
  enable:
    - bidichk
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - gochecknoinits
    - gocritic
    - makezero
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usetesting
    - wastedassign
  exclusions:
    presets: [std-error-handling]
    paths: [node_modules]
  settings:
    nolintlint:
      require-explanation: true
      require-specific: true
    depguard:
      # A package imports only its own layer and those before it. Tests may reach further.
      rules:
        layer-1:
          files: ["**/internal/{source,terminal,parallel,platform}/**", "!$test"]
          list-mode: lax
          deny: &ours [{ pkg: ldlens/, desc: it is in a later layer }]
        layer-2:
          files: ["**/internal/{machine,env,object,config,shown}/**", "!$test"]
          list-mode: lax
          deny: *ours
          allow:
            - ldlens/internal/source
            - ldlens/internal/terminal
            - ldlens/internal/platform
            - ldlens/internal/machine
            - ldlens/internal/env
            - ldlens/internal/object
        layer-3:
          files: ["**/internal/{script,guest,loader,target,toolkit,locate,conda,python,opened,packages,layout,checkout,patch,archive}/**", "!$test"]
          list-mode: lax
          deny:
            - { pkg: ldlens/internal/launch, desc: script reaches launch by callback }
            - { pkg: ldlens/internal/startup, desc: it is in a later layer }
            - { pkg: ldlens/internal/analysis, desc: it is in a later layer }
        layer-4-and-5:
          files: ["**/internal/{script,guest,loader,target,toolkit,locate,conda,python,opened,packages,layout,checkout,patch,archive,launch,startup}/**", "**/internal/analysis/*.go", "**/analyzers/**", "!$test"]
          list-mode: lax
          deny:
            - { pkg: ldlens/internal/check$, desc: it is in a later layer }
            - { pkg: ldlens/internal/fix$, desc: it is in a later layer }
            - { pkg: ldlens/internal/doctor, desc: it is in a later layer }
            - { pkg: ldlens/internal/explain, desc: it is in a later layer }
            - { pkg: ldlens/internal/report, desc: it is in a later layer }
            - { pkg: ldlens/internal/workspace, desc: it is in a later layer }
        layer-4:
          files: ["**/internal/{launch,startup}/**", "!$test"]
          list-mode: lax
          deny: [{ pkg: ldlens/internal/analysis, desc: it is in a later layer }]
        layer-6:
          files: ["**/internal/{diagnose,destination,needs,container,tree,check,fix,doctor,explain,report}/**", "!$test"]
          list-mode: lax
          deny: [{ pkg: ldlens/internal/workspace, desc: it is in a later layer }]
        models:
          files: ["**/internal/**", "!$test"]
          list-mode: lax
          deny:
            - { pkg: ldlens/analyzers, desc: the caller chooses the analyzers }
            - { pkg: ldlens/server, desc: internal packages serve both the server and the command line }
        lsp:
          files: ["**/{cmd/ldlens,internal,analyzers,watch}/**", "!$test"]
          list-mode: lax
          deny: [{ pkg: go.lsp.dev, desc: only package server speaks LSP }]
        nothing-runs:
          # patch runs patchelf, and only when asked to repair a binary.
          files: ["**/{cmd/ldlens,internal,analyzers,watch}/**", "!**/internal/{patch,testenv}/**", "!$test"]
          list-mode: lax
          allow: [net/url]
          deny:
            - { pkg: os/exec, desc: analysis starts no process }
            - { pkg: net, desc: analysis opens no socket }
            - { pkg: plugin, desc: analysis runs no code of the user's }
