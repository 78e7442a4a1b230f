# promtool test rules rules_test.yml
# Each test has a `good` series, for which the alert must stay quiet, beside a `bad` one.
rule_files: [rules.yml]
tests:
  - interval: 1m
    input_series:
      - series: 'up{job="ebbnet", instance="good"}'
        values: 1x10
      - series: 'up{job="ebbnet", instance="bad"}'
        values: 1 0x9
    alert_rule_test:
      - alertname: EbbnetDown
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: critical, job: ebbnet, instance: bad}
            exp_annotations:
              summary: "bad does not answer Prometheus."
              runbook: docs/runbook.md#ebbnetdown

  - interval: 1m
    input_series:
      - series: 'ebbnet_ready{instance="good"}'
        values: 0 0 0 1x7
      - series: 'ebbnet_ready{instance="bad"}'
        values: 0x10
    alert_rule_test:
      - alertname: EbbnetNotReady
        eval_time: 8m
        exp_alerts:
          - exp_labels: {severity: critical, instance: bad}
            exp_annotations:
              summary: "bad is not ready; its /readyz says why."
              runbook: docs/runbook.md#ebbnetnotready

  - interval: 1m
    input_series:
      - series: 'ebbnet_consumer_lag{model="good"}'
        values: 900000-10000x40
      - series: 'ebbnet_backlog_cases{model="good"}'
        values: 0x40
      - series: 'ebbnet_consumer_lag{model="bad"}'
        values: 20000+100x40
      - series: 'ebbnet_backlog_cases{model="bad"}'
        values: 0x40
    alert_rule_test:
      - alertname: EbbnetFallingBehind
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, model: bad}
            exp_annotations:
              summary: "bad has a backlog that is not shrinking."
              runbook: docs/runbook.md#ebbnetfallingbehind

  - interval: 1m
    input_series:
      - series: 'ebbnet_paused{model="good"}'
        values: 0x30 1x40
      - series: 'ebbnet_paused{model="bad"}'
        values: 1x70
    alert_rule_test:
      - alertname: EbbnetPaused
        eval_time: 65m
        exp_alerts:
          - exp_labels: {severity: warning, model: bad}
            exp_annotations:
              summary: "bad has been paused for an hour."
              runbook: docs/runbook.md#ebbnetpaused

  - interval: 1m
    input_series:
      - series: 'ebbnet_cases_total{model="good", outcome="learned"}'
        values: 0+99x30
      - series: 'ebbnet_cases_total{model="good", outcome="rejected"}'
        values: 0+1x30
      - series: 'ebbnet_cases_total{model="bad", outcome="learned"}'
        values: 0+90x30
      - series: 'ebbnet_cases_total{model="bad", outcome="rejected"}'
        values: 0+10x30
    alert_rule_test:
      - alertname: EbbnetManyRejects
        eval_time: 25m
        exp_alerts:
          - exp_labels: {severity: warning, model: bad}
            exp_annotations:
              summary: "bad rejects 10% of its cases."
              runbook: docs/runbook.md#ebbnetmanyrejects

  - interval: 1m
    input_series:
      - series: 'ebbnet_query_duration_seconds_count{model="good"}'
        values: 0+1000x30
      - series: 'ebbnet_query_deadline_misses_total{model="good"}'
        values: 0+1x30
      - series: 'ebbnet_query_duration_seconds_count{model="bad"}'
        values: 0+1000x30
      - series: 'ebbnet_query_deadline_misses_total{model="bad"}'
        values: 0+50x30
    alert_rule_test:
      - alertname: EbbnetMissingDeadlines
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, model: bad}
            exp_annotations:
              summary: "bad misses 5% of its deadlines."
              runbook: docs/runbook.md#ebbnetmissingdeadlines

  - interval: 1m
    input_series:
      - series: 'ebbnet_score_baseline_cases_total{model="good"}'
        values: 0+100x80
      - series: 'ebbnet_score_baseline_log_loss_total{model="good", tables="baseline"}'
        values: 0+500x80
      - series: 'ebbnet_score_baseline_log_loss_total{model="good", tables="live"}'
        values: 0+400x80
      - series: 'ebbnet_score_baseline_cases_total{model="bad"}'
        values: 0+100x80
      - series: 'ebbnet_score_baseline_log_loss_total{model="bad", tables="baseline"}'
        values: 0+500x80
      - series: 'ebbnet_score_baseline_log_loss_total{model="bad", tables="live"}'
        values: 0+600x80
    alert_rule_test:
      - alertname: EbbnetWorseThanBaseline
        eval_time: 70m
        exp_alerts:
          - exp_labels: {severity: warning, model: bad}
            exp_annotations:
              summary: "bad predicts worse than its frozen baseline."
              runbook: docs/runbook.md#ebbnetworsethanbaseline

  - interval: 1m
    input_series:
      - series: 'ebbnet_drift_alarms_total{model="good", variable="HR"}'
        values: 3x10
      - series: 'ebbnet_drift_alarms_total{model="bad", variable="HR"}'
        values: 0x5 1x5
    alert_rule_test:
      - alertname: EbbnetTableChanged
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: info, model: bad, variable: HR}
            exp_annotations:
              summary: "The table of HR in bad no longer fits."
              runbook: docs/runbook.md#ebbnettablechanged

  - interval: 1m
    input_series:
      - series: 'ebbnet_incidents_total{instance="good", kind="session_lost"}'
        values: 1x30
      - series: 'ebbnet_incidents_total{instance="good", kind="disconnected"}'
        values: 0+1x30
      - series: 'process_start_time_seconds{instance="good"}'
        values: 0x30
      - series: 'ebbnet_incidents_total{instance="bad", kind="broker_dropped"}'
        values: 0x25 1x5
      - series: 'process_start_time_seconds{instance="bad"}'
        values: 0x30
      - series: 'ebbnet_incidents_total{instance="bad-from-its-start", kind="session_lost"}'
        values: _x25 1x5
      - series: 'process_start_time_seconds{instance="bad-from-its-start"}'
        values: _x25 1490x5
    alert_rule_test:
      - alertname: EbbnetCasesLost
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: critical, instance: bad, kind: broker_dropped}
            exp_annotations:
              summary: "bad may have lost cases: broker_dropped."
              runbook: docs/runbook.md#ebbnetcaseslost
          - exp_labels: {severity: critical, instance: bad-from-its-start, kind: session_lost}
            exp_annotations:
              summary: "bad-from-its-start may have lost cases: session_lost."
              runbook: docs/runbook.md#ebbnetcaseslost
