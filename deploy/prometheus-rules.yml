groups:
  - name: nodegauge
    rules:
      # While it is down it sends no alert of its own, and the gauges below are absent.
      - alert: NodegaugeDown
        expr: up{job=~"nodegauge.*"} == 0 or absent(up{job="nodegauge"})
        for: 5m
        annotations: {summary: "nodegauge or its database is down, or refuses the scraper's token"}
      - alert: NodegaugeAlertsFail
        expr: nodegauge_alert_addresses_failing > 0
        for: 15m
        annotations: {summary: "nodegauge's alerts do not arrive; see its page Alerts"}
      - alert: NodegaugeNodesToDrain
        expr: nodegauge_nodes{verdict="drain"} > 0
        annotations: {summary: "{{ $labels.machine }} has {{ $value }} nodes to drain"}
      - alert: NodegaugeWorkersSilent
        expr: nodegauge_worker_silence_seconds > 120
        for: 2m
        annotations: {summary: "No nodegauge worker answers; run `nodegauge doctor`"}
      - alert: NodegaugeBacklog
        expr: nodegauge_uploads_pending_age_seconds > 900
        annotations: {summary: "Uploads have waited 15 minutes for a worker"}
      - alert: NodegaugeRejections
        expr: delta(nodegauge_uploads_rejected[1h]) > 0
        annotations: {summary: "See `nodegauge upload list --status rejected`"}
      - alert: NodegaugeSlowNode
        expr: nodegauge_findings_open{kind=~"slow-.*"} > 0
        annotations: {summary: "{{ $labels.machine }} has {{ $value }} open {{ $labels.kind }} findings"}
