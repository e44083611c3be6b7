apiVersion: 1
providers:
  - {name: Tagwell, type: file, options: {path: /etc/grafana/dashboards}}
