version: "2"
run:
  timeout: 20m
linters:
  enable: [depguard, errorlint, lll, misspell, nolintlint, revive, unconvert, unparam]
  settings:
    misspell:
      ignore-rules: [nto] # The Node Tuning Operator names its configs so.
    errcheck:
      exclude-functions: [fmt.Fprint, fmt.Fprintf, fmt.Fprintln]
    lll:
      line-length: 160
      tab-width: 4
    depguard:
      rules:
        # Imports run one way: plugin > ops > deploy > change > node > cluster > mco > ignition.
        layer-ops:
          files: ["**/pkg/ops/**", "!$test"]
          deny:
            - {pkg: github.com/oc-mco/oc-mco/pkg/plugin, desc: that layer lies above}
        layer-deploy:
          files: ["**/internal/deploy/**", "!$test"]
          deny:
            - {pkg: github.com/oc-mco/oc-mco/pkg/plugin, desc: that layer lies above}
            - {pkg: github.com/oc-mco/oc-mco/pkg/ops, desc: that layer lies above}
        layer-change:
          files: ["**/internal/change/**", "!$test"]
          deny:
            - {pkg: github.com/oc-mco/oc-mco/pkg/plugin, desc: that layer lies above}
            - {pkg: github.com/oc-mco/oc-mco/pkg/ops, desc: that layer lies above}
            - {pkg: github.com/oc-mco/oc-mco/internal/deploy, desc: that layer lies above}
        layer-node:
          files: ["**/internal/node/**", "!$test"]
          deny:
            - {pkg: github.com/oc-mco/oc-mco/pkg/plugin, desc: that layer lies above}
            - {pkg: github.com/oc-mco/oc-mco/pkg/ops, desc: that layer lies above}
            - {pkg: github.com/oc-mco/oc-mco/internal/deploy, desc: that layer lies above}
            - {pkg: github.com/oc-mco/oc-mco/internal/change, desc: that layer lies above}
        layer-cluster:
          files: ["**/internal/cluster/**", "!$test"]
          deny:
            - {pkg: github.com/oc-mco/oc-mco/pkg/plugin, desc: that layer lies above}
            - {pkg: github.com/oc-mco/oc-mco/pkg/ops, desc: that layer lies above}
            - {pkg: github.com/oc-mco/oc-mco/internal/deploy, desc: that layer lies above}
            - {pkg: github.com/oc-mco/oc-mco/internal/change, desc: that layer lies above}
            - {pkg: github.com/oc-mco/oc-mco/internal/node, desc: that layer lies above}
        layer-mco:
          files: ["**/internal/mco/**", "!$test"]
          deny:
            - {pkg: github.com/oc-mco/oc-mco/pkg/plugin, desc: that layer lies above}
            - {pkg: github.com/oc-mco/oc-mco/pkg/ops, desc: that layer lies above}
            - {pkg: github.com/oc-mco/oc-mco/internal/deploy, desc: that layer lies above}
            - {pkg: github.com/oc-mco/oc-mco/internal/change, desc: that layer lies above}
            - {pkg: github.com/oc-mco/oc-mco/internal/node, desc: that layer lies above}
            - {pkg: github.com/oc-mco/oc-mco/internal/cluster, desc: that layer lies above}
        layer-ignition:
          files: ["**/pkg/ignition/**", "**/internal/advice/**", "**/internal/build/**", "!$test"]
          deny:
            - {pkg: github.com/oc-mco/oc-mco, desc: this is the bottom layer}
            - {pkg: k8s.io, desc: the agent is free of Kubernetes}
        # Workflows have an order too.
        workflows:
          files: ["**/pkg/ops/**", "!**/pkg/ops/{doctor,drift,poolcreate,preview,reset,restore,rollout}/**", "!$test"]
          deny:
            - {pkg: github.com/oc-mco/oc-mco/pkg/ops/, desc: this workflow uses no other}
        workflow-doctor:
          files: ["**/pkg/ops/doctor/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/oc-mco/oc-mco/pkg/ops/doctor
            - github.com/oc-mco/oc-mco/pkg/ops/drift
            - github.com/oc-mco/oc-mco/pkg/ops/restore/missingconfig
          deny: [{pkg: github.com/oc-mco/oc-mco/pkg/ops/, desc: see the order of workflows in docs/dev/architecture.md}]
        workflow-drift:
          files: ["**/pkg/ops/drift/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/oc-mco/oc-mco/pkg/ops/drift
            - github.com/oc-mco/oc-mco/pkg/ops/reset
          deny: [{pkg: github.com/oc-mco/oc-mco/pkg/ops/, desc: see the order of workflows in docs/dev/architecture.md}]
        workflow-poolcreate:
          files: ["**/pkg/ops/poolcreate/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/oc-mco/oc-mco/pkg/ops/preview
          deny: [{pkg: github.com/oc-mco/oc-mco/pkg/ops/, desc: see the order of workflows in docs/dev/architecture.md}]
        workflow-preview:
          files: ["**/pkg/ops/preview/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/oc-mco/oc-mco/pkg/ops/preview
          deny: [{pkg: github.com/oc-mco/oc-mco/pkg/ops/, desc: see the order of workflows in docs/dev/architecture.md}]
        workflow-reset:
          files: ["**/pkg/ops/reset/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/oc-mco/oc-mco/pkg/ops/reset
            - github.com/oc-mco/oc-mco/pkg/ops/restore/missingconfig
          deny: [{pkg: github.com/oc-mco/oc-mco/pkg/ops/, desc: see the order of workflows in docs/dev/architecture.md}]
        workflow-restore:
          files: ["**/pkg/ops/restore/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/oc-mco/oc-mco/pkg/ops/restore
          deny: [{pkg: github.com/oc-mco/oc-mco/pkg/ops/, desc: see the order of workflows in docs/dev/architecture.md}]
        workflow-rollout:
          files: ["**/pkg/ops/rollout/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/oc-mco/oc-mco/pkg/ops/doctor
            - github.com/oc-mco/oc-mco/pkg/ops/nodeagent
            - github.com/oc-mco/oc-mco/pkg/ops/preview
            - github.com/oc-mco/oc-mco/pkg/ops/reset
            - github.com/oc-mco/oc-mco/pkg/ops/rollout
          deny: [{pkg: github.com/oc-mco/oc-mco/pkg/ops/, desc: see the order of workflows in docs/dev/architecture.md}]
        pure:
          files: ["**/internal/mco/**", "**/pkg/ops/doctor/internal/rules/**", "**/pkg/ops/preview/effects/**", "**/internal/decide/**", "!$test"]
          deny:
            - {pkg: github.com/oc-mco/oc-mco/internal/cluster, desc: the rules are pure}
            - {pkg: github.com/oc-mco/oc-mco/internal/change, desc: the rules are pure}
            - {pkg: k8s.io/client-go, desc: the rules are pure}
        on-the-node:
          files: ["**/internal/mco/ondisk/**", "**/internal/node/agent/**", "**/internal/node/protocol/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/oc-mco/oc-mco/internal/advice
            - github.com/oc-mco/oc-mco/internal/build
            - github.com/oc-mco/oc-mco/internal/mco/ondisk
            - github.com/oc-mco/oc-mco/internal/node/protocol
            - github.com/oc-mco/oc-mco/pkg/ignition
          deny:
            - {pkg: github.com/oc-mco/oc-mco, desc: the agent is free of Kubernetes}
            - {pkg: k8s.io, desc: the agent is free of Kubernetes}
        product:
          files: ["**/cmd/oc-mco/**", "**/cmd/mco-agent/**", "**/internal/**", "**/pkg/**", "!$test"]
          deny:
            - {pkg: github.com/oc-mco/oc-mco/test, desc: nothing of the tests is linked into the product}
        no-flags:
          files: ["**/internal/**", "**/pkg/**", "!**/pkg/plugin/**"]
          deny:
            - {pkg: github.com/spf13/cobra, desc: only the command line parses flags}
        no-subprocesses:
          files: ["**/cmd/oc-mco/**", "**/internal/**", "**/pkg/**", "!**/internal/node/agent/**", "!**/internal/node/ssh.go", "!**/internal/shell/**", "!$test"]
          deny:
            - {pkg: os/exec, desc: the plugin runs no program but ssh and the user's gates}
        lab:
          files: ["**/test/lab/**"]
          list-mode: lax
          allow: [github.com/oc-mco/oc-mco/internal/cluster/manifest]
          deny:
            - {pkg: github.com/oc-mco/oc-mco/pkg/ops, desc: the lab may use only the pure rules}
            - {pkg: github.com/oc-mco/oc-mco/internal/change, desc: the lab may use only the pure rules}
            - {pkg: github.com/oc-mco/oc-mco/internal/node, desc: the lab may use only the pure rules}
            - {pkg: github.com/oc-mco/oc-mco/internal/cluster, desc: the lab may use only the pure rules}
  exclusions:
    rules:
      # Files that are written check Close themselves.
      - {linters: [errcheck], source: "defer .*\\.Close\\(\\)$"}
formatters:
  enable: [gofmt]
