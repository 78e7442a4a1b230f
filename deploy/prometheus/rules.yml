# Every threshold is in this file. docs/runbook.md has an entry for each alert.
groups:
  - name: ebbnet.records
    rules:
      - record: model_outcome:ebbnet_cases:rate5m
        expr: sum by (model, outcome) (rate(ebbnet_cases_total[5m]))
      - record: model:ebbnet_rejected:ratio_rate5m
        expr: |
          sum by (model) (model_outcome:ebbnet_cases:rate5m{outcome="rejected"})
          / sum by (model) (model_outcome:ebbnet_cases:rate5m)
      - record: model:ebbnet_waiting:sum
        expr: sum by (model) (ebbnet_consumer_lag + ebbnet_backlog_cases)
      - record: model:ebbnet_gain_over_baseline:mean1h
        expr: |
          (
            sum by (model) (rate(ebbnet_score_baseline_log_loss_total{tables="baseline"}[1h]))
            - sum by (model) (rate(ebbnet_score_baseline_log_loss_total{tables="live"}[1h]))
          ) / sum by (model) (rate(ebbnet_score_baseline_cases_total[1h]))
      - record: model:ebbnet_query_deadline_misses:ratio_rate5m
        expr: |
          sum by (model) (rate(ebbnet_query_deadline_misses_total[5m]))
          / sum by (model) (rate(ebbnet_query_duration_seconds_count[5m]))

  - name: ebbnet.alerts
    rules:
      - alert: EbbnetDown
        expr: up{job="ebbnet"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} does not answer Prometheus."
          runbook: docs/runbook.md#ebbnetdown

      - alert: EbbnetNotReady
        expr: ebbnet_ready == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} is not ready; its /readyz says why."
          runbook: docs/runbook.md#ebbnetnotready

      # Most losses are found at a start, before the first scrape, where `increase` sees none.
      - alert: EbbnetCasesLost
        expr: |
          ebbnet_incidents_total{
            kind=~"session_lost|broker_dropped|offset_out_of_range|unreadable|journal_damaged"
          } > 0 and (
            increase(ebbnet_incidents_total[15m]) > 0
            or (ebbnet_incidents_total and on (job, instance) time() - process_start_time_seconds < 900)
          )
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} may have lost cases: {{ $labels.kind }}."
          runbook: docs/runbook.md#ebbnetcaseslost

      - alert: EbbnetFallingBehind
        expr: model:ebbnet_waiting:sum > 10000 and deriv(model:ebbnet_waiting:sum[10m]) >= 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.model }} has a backlog that is not shrinking."
          runbook: docs/runbook.md#ebbnetfallingbehind

      - alert: EbbnetPaused
        expr: max by (model) (ebbnet_paused) == 1
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.model }} has been paused for an hour."
          runbook: docs/runbook.md#ebbnetpaused

      - alert: EbbnetManyRejects
        expr: model:ebbnet_rejected:ratio_rate5m > 0.05
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.model }} rejects {{ $value | humanizePercentage }} of its cases."
          runbook: docs/runbook.md#ebbnetmanyrejects

      - alert: EbbnetMissingDeadlines
        expr: model:ebbnet_query_deadline_misses:ratio_rate5m > 0.01
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.model }} misses {{ $value | humanizePercentage }} of its deadlines."
          runbook: docs/runbook.md#ebbnetmissingdeadlines

      - alert: EbbnetWorseThanBaseline
        expr: model:ebbnet_gain_over_baseline:mean1h < -0.1
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.model }} predicts worse than its frozen baseline."
          runbook: docs/runbook.md#ebbnetworsethanbaseline

      - alert: EbbnetTableChanged
        expr: sum by (model, variable) (increase(ebbnet_drift_alarms_total[1h])) > 0
        labels: {severity: info}
        annotations:
          summary: "The table of {{ $labels.variable }} in {{ $labels.model }} no longer fits."
          runbook: docs/runbook.md#ebbnettablechanged
