apiVersion: 1
providers:
  - name: polarity
    type: file
    options:
      path: /etc/grafana/dashboards
