# For Compose. up.yml is for `polarity up`.
global:
  scrape_interval: 15s
  evaluation_interval: 15s
  external_labels:
    # For the links in alerts. Prometheus 2 needs --enable-feature=expand-external-labels.
    page_url: ${PAGE_URL}

rule_files: [rules/*.yml]

alerting:
  alert_relabel_configs:
    - {action: labeldrop, regex: page_url}
  alertmanagers:
    - static_configs:
        - targets: ["alertmanager:9093"]

# The rules and dashboards rely on these job names.
scrape_configs:
  # Docker's DNS gives one address for each running container of a service.
  - job_name: scorer
    dns_sd_configs:
      - {names: [scorer], type: A, port: 9464, refresh_interval: 5s}
  - job_name: trainer
    dns_sd_configs:
      - {names: [trainer], type: A, port: 9564, refresh_interval: 5s}
  - job_name: ingest
    dns_sd_configs:
      - {names: [ingest], type: A, port: 9664, refresh_interval: 1m}
  - job_name: alerter
    dns_sd_configs:
      - {names: [alerter], type: A, port: 9864, refresh_interval: 1m}
  - job_name: indexer
    dns_sd_configs:
      - {names: [indexer], type: A, port: 9764, refresh_interval: 15s}
  # With a SQLite store, the page is also the indexer.
  - job_name: web
    static_configs:
      - targets: ["web:8080"]
  - job_name: alertmanager
    static_configs:
      - targets: ["alertmanager:9093"]
  - job_name: grafana
    static_configs:
      - targets: ["grafana:3000"]
    metric_relabel_configs:
      # Only `up` is wanted, and Grafana exports thousands of series.
      - {action: drop, source_labels: [__name__], regex: .+}
