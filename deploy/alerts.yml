# Prometheus alert rules. They expect every process's /metrics to be scraped under the job `streams`.
groups:
  - name: streams
    rules:
      - alert: StreamsStatusMissing
        expr: absent(streams_members)
        for: 2m
        labels: {severity: critical}
        annotations: {summary: "No ingest reports. It is down, or cannot reach Kafka or ClickHouse."}
      - alert: StreamsStageEmpty
        expr: max by (stage) (streams_members) == 0
        for: 2m
        labels: {severity: critical}
        annotations: {summary: "Nothing runs the stage {{ $labels.stage }}."}
      - alert: StreamsUnhealthy
        expr: streams_healthy == 0 or up{job="streams"} == 0
        for: 2m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.instance }} cannot work. Its /health says why."}
      - alert: StreamsStalled
        expr: >
          max by (stage) (streams_lag) > 0
          unless on (stage) sum by (stage) (rate(streams_records_total[5m])) > 0
        for: 10m
        labels: {severity: critical}
        annotations: {summary: "Work waits for {{ $labels.stage }}, and none gets done."}
      - alert: StreamsLagging
        expr: max by (stage) (streams_lag{stage!="ingest"}) > 200
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.stage }} is behind. Add members, or look at what it waits for."}
      - alert: StreamsLoadFailed
        expr: sum(increase(streams_loads_total{status="failed"}[15m])) > 0
        labels: {severity: warning}
        annotations: {summary: "A file has failed. `streams audit` gives the reason."}
      - alert: StreamsLoadOld
        expr: max(streams_oldest_load_seconds) > 3600
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "A load has been in flight for an hour. Its command may have been killed."}
      - alert: StreamsResending
        expr: sum(increase(streams_resends_total[30m])) > 3
        labels: {severity: warning}
        annotations: {summary: "Chunks keep going missing. Look at the sinks' logs and at Kafka's retention."}
      - alert: StreamsRejecting
        expr: >
          sum by (route) (rate(streams_rejects_total{stage="process"}[15m]))
          > 0.05 * sum by (route) (rate(streams_records_total{stage="process"}[15m]))
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "Over 5% of the records of {{ $labels.route }} are rejected. See `streams dlq list`."}
