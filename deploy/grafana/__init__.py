"""The source of the dashboards. `python -m deploy.grafana` writes their JSON."""
