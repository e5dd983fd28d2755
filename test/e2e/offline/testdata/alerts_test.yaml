rule_files: [../../../../deploy/alerts.yaml]
evaluation_interval: 2m
tests:
- interval: 1m
  input_series:
  - {series: 'oc_mco_up{cluster="a",command="status"}', values: 0x60}
  - {series: 'oc_mco_up{cluster="b",command="status"}', values: 1x60}
  alert_rule_test:
  - {eval_time: 20m, alertname: OCMCOClusterNotRead}
  - eval_time: 40m
    alertname: OCMCOClusterNotRead
    exp_alerts:
    - exp_labels: {severity: warning, cluster: a, command: status}
      exp_annotations: {summary: "oc mco status cannot read a."}
- interval: 1m
  input_series:
  - {series: 'oc_mco_last_run_timestamp_seconds{cluster="a"}', values: 0x90}
  alert_rule_test:
  - {eval_time: 50m, alertname: OCMCOMetricsStale}
  - eval_time: 80m
    alertname: OCMCOMetricsStale
    exp_alerts:
    - exp_labels: {severity: warning, cluster: a}
      exp_annotations: {summary: "The metrics of oc mco are over an hour old, or absent."}
- interval: 1m
  input_series:
  - {series: 'oc_mco_findings_by_id{cluster="a",id="file-drift",severity="error"}', values: 1x30}
  - {series: 'oc_mco_findings_by_id{cluster="a",id="pool-paused",severity="warning"}', values: 1x30}
  alert_rule_test:
  - {eval_time: 10m, alertname: OCMCODoctorError}
  - eval_time: 20m
    alertname: OCMCODoctorError
    exp_alerts:
    - exp_labels: {severity: critical, cluster: a, id: file-drift}
      exp_annotations: {summary: "doctor finds file-drift on a."}
- interval: 1m
  input_series:
  - {series: 'oc_mco_pool_target_failed{cluster="a",pool="worker"}', values: 0x10 1x10}
  alert_rule_test:
  - {eval_time: 6m, alertname: OCMCOTargetFailed}
  - eval_time: 16m
    alertname: OCMCOTargetFailed
    exp_alerts:
    - exp_labels: {severity: warning, cluster: a, pool: worker}
      exp_annotations: {summary: "The target of pool/worker on a has failed."}
- interval: 4m
  input_series:
  - {series: 'oc_mco_pool_nodes{cluster="a",pool="worker"}', values: 3x3000}
  - {series: 'oc_mco_pool_updated_nodes{cluster="a",pool="worker"}', values: 1x3000}
  - {series: 'oc_mco_pool_paused{cluster="a",pool="worker"}', values: 1x3000}
  alert_rule_test:
  - {eval_time: 6d, alertname: OCMCOPoolPausedAndBehind}
  - eval_time: 8d
    alertname: OCMCOPoolPausedAndBehind
    exp_alerts:
    - exp_labels: {severity: warning, cluster: a, pool: worker}
      exp_annotations: {summary: "An update has waited for a week in pool/worker on a."}
- interval: 1m
  input_series:
  - {series: 'oc_mco_unfinished_jobs{cluster="a",kind="reset",state="interrupted"}', values: 1x60}
  - {series: 'oc_mco_unfinished_jobs{cluster="a",kind="rollout",state="running"}', values: 1x60}
  alert_rule_test:
  - {eval_time: 20m, alertname: OCMCOJobAbandoned}
  - eval_time: 40m
    alertname: OCMCOJobAbandoned
    exp_alerts:
    - exp_labels: {severity: warning, cluster: a, kind: reset, state: interrupted}
      exp_annotations: {summary: "A reset on a was interrupted, and nobody has finished it."}
