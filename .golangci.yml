version: "2"
run:
  timeout: 20m
linters:
  enable: [depguard, errorlint, misspell, nolintlint, revive, unconvert, unparam]
  settings:
    errcheck:
      exclude-functions: [fmt.Fprint, fmt.Fprintf, fmt.Fprintln]
    depguard:
      # Imports run one way:
      # plugin > ops/<workflow> > lookup, recovery, plan > cluster, host, diagnosis, forecast > mco > ondisk > ignition, and agent > ondisk.
      rules:
        product:
          files: ["**/cmd/oc-mco/**", "**/cmd/mco-agent/**", "**/internal/**", "**/pkg/**", "!$test"]
          deny:
            - {pkg: github.com/oc-mco/oc-mco/test, desc: nothing of the lab is linked into the product}
        no-subprocesses:
          files: ["**/cmd/oc-mco/**", "**/internal/**", "**/pkg/**", "!**/internal/agent/**", "!**/internal/host/ssh.go", "!**/internal/shell/**", "!$test"]
          deny:
            - {pkg: os/exec, desc: the plugin runs no program but ssh and the user's gates}
        ignition:
          files: ["**/pkg/ignition/**", "!$test"]
          deny:
            - {pkg: github.com/oc-mco/oc-mco, desc: ignition is the bottom layer}
            - {pkg: k8s.io, desc: the agent is free of Kubernetes}
        on-the-node:
          files: ["**/internal/advice/**", "**/internal/ondisk/**", "**/internal/agent/**", "!$test"]
          list-mode: lax
          allow: [github.com/oc-mco/oc-mco/internal/advice, github.com/oc-mco/oc-mco/internal/build, github.com/oc-mco/oc-mco/internal/ondisk, github.com/oc-mco/oc-mco/pkg/ignition]
          deny:
            - {pkg: github.com/oc-mco/oc-mco, desc: "only advice, ondisk and ignition lie below"}
            - {pkg: k8s.io, desc: the agent is free of Kubernetes}
        rules:
          files: ["**/internal/mco/**", "!$test"]
          list-mode: lax
          allow: [github.com/oc-mco/oc-mco/internal/advice, github.com/oc-mco/oc-mco/internal/ondisk, github.com/oc-mco/oc-mco/pkg/ignition]
          deny:
            - {pkg: github.com/oc-mco/oc-mco, desc: "only advice, ondisk and ignition lie below"}
            - {pkg: k8s.io/client-go, desc: the rules are pure}
        reports:
          files: ["**/internal/diagnosis/**", "**/internal/forecast/**", "**/internal/configdiff/**", "**/internal/machineapi/**", "**/internal/redact/**", "**/internal/rolling/**", "**/internal/instancestorage/**", "**/internal/snippet/**"]
          deny:
            - {pkg: github.com/oc-mco/oc-mco/internal/cluster, desc: the rules are pure}
            - {pkg: github.com/oc-mco/oc-mco/internal/host, desc: the rules are pure}
            - {pkg: github.com/oc-mco/oc-mco/internal/manifest, desc: the rules are pure}
            - {pkg: k8s.io/client-go, desc: the rules are pure}
        edges:
          files: ["**/internal/cluster/**", "**/internal/host/**"]
          deny:
            - {pkg: github.com/oc-mco/oc-mco/internal/plan, desc: plan lies above}
            - {pkg: github.com/oc-mco/oc-mco/internal/recovery, desc: recovery lies above}
        internal:
          files: ["**/internal/**"]
          deny:
            - {pkg: github.com/oc-mco/oc-mco/pkg/ops, desc: workflows lie above}
        workflows:
          files: ["**/internal/**", "**/pkg/ops/**", "!**/pkg/ops/drift/adopt*.go", "!**/pkg/ops/rollout/**"]
          deny:
            - {pkg: github.com/oc-mco/oc-mco/pkg/ops/, desc: "a workflow uses no other, but for an adoption and a rollout"}
            - {pkg: github.com/oc-mco/oc-mco/pkg/plugin, desc: the command line lies above}
            - {pkg: github.com/spf13/cobra, desc: only the command line parses flags}
        lab:
          files: ["**/test/lab/**"]
          deny:
            - {pkg: github.com/oc-mco/oc-mco/pkg/ops, desc: the lab may use only the pure rules}
            - {pkg: github.com/oc-mco/oc-mco/internal/agent, desc: the lab may use only the pure rules}
            - {pkg: github.com/oc-mco/oc-mco/internal/cluster, desc: the lab may use only the pure rules}
            - {pkg: github.com/oc-mco/oc-mco/internal/host, desc: the lab may use only the pure rules}
            - {pkg: github.com/oc-mco/oc-mco/internal/plan, desc: the lab may use only the pure rules}
            - {pkg: github.com/oc-mco/oc-mco/internal/recovery, desc: the lab may use only the pure rules}
            - {pkg: github.com/oc-mco/oc-mco/internal/diagnosis, desc: the lab may use only the pure rules}
            - {pkg: github.com/oc-mco/oc-mco/internal/forecast, desc: the lab may use only the pure rules}
            - {pkg: github.com/oc-mco/oc-mco/internal/rolling, desc: the lab may use only the pure rules}
  exclusions:
    rules:
      # Files that are written check Close themselves.
      - {linters: [errcheck], source: "defer .*\\.Close\\(\\)$"}
formatters:
  enable: [gofmt]
