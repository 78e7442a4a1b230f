apiVersion: 1
providers:
  - name: ebbnet
    type: file
    options:
      path: /etc/grafana/dashboards
