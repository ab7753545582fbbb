# For Prometheus, beside prometheus-rules.yml and a file that holds a token with the role read.
rule_files: [prometheus-rules.yml]
scrape_configs:
  - job_name: nodegauge
    scheme: https
    metrics_path: /nodegauge/metrics
    authorization: {credentials_file: nodegauge-token}
    static_configs: [{targets: [hpc.example.org]}]
  - job_name: nodegauge-nodes
    scheme: https
    metrics_path: /nodegauge/metrics/nodes
    scrape_interval: 2m  # three samples for each node
    scrape_timeout: 1m
    authorization: {credentials_file: nodegauge-token}
    static_configs: [{targets: [hpc.example.org]}]
