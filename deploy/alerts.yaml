# Example rules for the metrics of `oc mco status` and `oc mco doctor` with -o prometheus.
groups:
- name: oc-mco
  rules:
  - alert: OCMCOClusterNotRead
    expr: oc_mco_up == 0
    for: 30m
    labels: {severity: warning}
    annotations:
      summary: "oc mco {{ $labels.command }} cannot read {{ $labels.cluster }}."
  - alert: OCMCOMetricsStale
    expr: time() - oc_mco_last_run_timestamp_seconds > 3600 or absent(oc_mco_last_run_timestamp_seconds)
    for: 10m
    labels: {severity: warning}
    annotations:
      summary: The metrics of oc mco are over an hour old, or absent.
  - alert: OCMCODoctorError
    expr: oc_mco_findings_by_id{severity="error"} > 0
    for: 15m
    labels: {severity: critical}
    annotations:
      summary: "doctor finds {{ $labels.id }} on {{ $labels.cluster }}."
  - alert: OCMCOTargetFailed
    expr: oc_mco_pool_target_failed == 1
    labels: {severity: warning}
    annotations:
      summary: "The target of pool/{{ $labels.pool }} on {{ $labels.cluster }} has failed."
  - alert: OCMCOPoolPausedAndBehind
    expr: oc_mco_pool_updated_nodes < oc_mco_pool_nodes and oc_mco_pool_paused == 1
    for: 7d
    labels: {severity: warning}
    annotations:
      summary: "An update has waited for a week in pool/{{ $labels.pool }} on {{ $labels.cluster }}."
  - alert: OCMCOJobAbandoned
    expr: oc_mco_unfinished_jobs{state="interrupted"} > 0
    for: 30m
    labels: {severity: warning}
    annotations:
      summary: "A {{ $labels.kind }} on {{ $labels.cluster }} was interrupted, and nobody has finished it."
