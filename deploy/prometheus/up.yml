# For `polarity up` on this machine, at its usual ports. It prints those in use when it starts.
global:
  scrape_interval: 15s
  evaluation_interval: 15s
  external_labels:
    # For the links in alerts.
    page_url: http://127.0.0.1:8080

rule_files: [rules/*.yml]

alerting:
  alert_relabel_configs:
    - {action: labeldrop, regex: page_url}
  alertmanagers:
    - static_configs:
        - targets: ["127.0.0.1:9093"]

# The rules and dashboards rely on these job names.
scrape_configs:
  - {job_name: supervisor, static_configs: [targets: ["127.0.0.1:9364"]]}
  - {job_name: scorer, static_configs: [targets: ["127.0.0.1:9464"]]}
  - {job_name: trainer, static_configs: [targets: ["127.0.0.1:9564"]]}
  # Add a port for each source in the settings file: 9665, 9666 and so on.
  - {job_name: ingest, static_configs: [targets: ["127.0.0.1:9664"]]}
  - {job_name: alerter, static_configs: [targets: ["127.0.0.1:9864"]]}
  # The page is also the indexer.
  - {job_name: web, static_configs: [targets: ["127.0.0.1:8080"]]}
  - {job_name: alertmanager, static_configs: [targets: ["127.0.0.1:9093"]]}
