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
        before-layer-2:
          files: ["**/internal/**", "!**/internal/{machine,env,object,config,shown,layout,checkout,script,loader,toolkit,python,conda,locate,opened,packages,target,guest,archive,patch,launch,startup,analysis,diagnose,destination,check,fix,report,explain,doctor,needs,container,running,tree,workspace,live,analysis/analysistest,fixture}/**", "!$test"]
          list-mode: lax
          deny:
            - { pkg: ldlens/internal/machine, desc: it is in a later layer }
            - { pkg: ldlens/internal/env, desc: it is in a later layer }
            - { pkg: ldlens/internal/object, desc: it is in a later layer }
            - { pkg: ldlens/internal/config, desc: it is in a later layer }
            - { pkg: ldlens/internal/shown, desc: it is in a later layer }
        before-layer-3:
          files: ["**/internal/**", "!**/internal/{layout,checkout,script,loader,toolkit,python,conda,locate,opened,packages,target,guest,archive,patch,launch,startup,analysis,diagnose,destination,check,fix,report,explain,doctor,needs,container,running,tree,workspace,live,analysis/analysistest,fixture}/**", "!$test"]
          list-mode: lax
          deny:
            - { pkg: ldlens/internal/layout, desc: it is in a later layer }
            - { pkg: ldlens/internal/checkout, desc: it is in a later layer }
            - { pkg: ldlens/internal/script, desc: it is in a later layer }
            - { pkg: ldlens/internal/loader, desc: it is in a later layer }
            - { pkg: ldlens/internal/toolkit, desc: it is in a later layer }
            - { pkg: ldlens/internal/python, desc: it is in a later layer }
            - { pkg: ldlens/internal/conda, desc: it is in a later layer }
            - { pkg: ldlens/internal/locate, desc: it is in a later layer }
            - { pkg: ldlens/internal/opened, desc: it is in a later layer }
            - { pkg: ldlens/internal/packages, desc: it is in a later layer }
            - { pkg: ldlens/internal/target, desc: it is in a later layer }
            - { pkg: ldlens/internal/guest, desc: it is in a later layer }
            - { pkg: ldlens/internal/archive, desc: it is in a later layer }
            - { pkg: ldlens/internal/patch, desc: it is in a later layer }
        before-layer-4:
          files: ["**/internal/**", "!**/internal/{launch,startup,analysis,diagnose,destination,check,fix,report,explain,doctor,needs,container,running,tree,workspace,live,analysis/analysistest,fixture}/**", "!$test"]
          list-mode: lax
          deny:
            - { pkg: ldlens/internal/launch, desc: it is in a later layer }
            - { pkg: ldlens/internal/startup, desc: it is in a later layer }
        before-layer-5:
          files: ["**/internal/**", "!**/internal/{analysis,diagnose,destination,check,fix,report,explain,doctor,needs,container,running,tree,workspace,live,analysis/analysistest,fixture}/**", "!$test"]
          list-mode: lax
          deny:
            - { pkg: ldlens/internal/analysis, desc: it is in a later layer }
            - { pkg: ldlens/internal/diagnose, desc: it is in a later layer }
            - { pkg: ldlens/internal/destination, desc: it is in a later layer }
        before-layer-6:
          files: ["**/analyzers/**", "**/internal/**", "!**/internal/{check,fix,report,explain,doctor,needs,container,running,tree,workspace,live,analysis/analysistest,fixture}/**", "!$test"]
          list-mode: lax
          deny:
            - { pkg: ldlens/internal/check$, desc: it is in a later layer }
            - { pkg: ldlens/internal/fix$, desc: it is in a later layer }
            - { pkg: ldlens/internal/report, desc: it is in a later layer }
            - { pkg: ldlens/internal/explain, desc: it is in a later layer }
            - { pkg: ldlens/internal/doctor, desc: it is in a later layer }
            - { pkg: ldlens/internal/needs, desc: it is in a later layer }
            - { pkg: ldlens/internal/container, desc: it is in a later layer }
            - { pkg: ldlens/internal/running, desc: it is in a later layer }
            - { pkg: ldlens/internal/tree, desc: it is in a later layer }
        before-layer-7:
          files: ["**/analyzers/**", "**/internal/**", "!**/internal/{workspace,live,analysis/analysistest,fixture}/**", "!$test"]
          list-mode: lax
          deny:
            - { pkg: ldlens/internal/workspace, desc: it is in a later layer }
        before-layer-8:
          files: ["**/analyzers/**", "**/internal/**", "!**/internal/{live,analysis/analysistest,fixture}/**", "!$test"]
          list-mode: lax
          deny:
            - { pkg: ldlens/internal/live, desc: it is in a later layer }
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
