# Goes in /etc/grafana/provisioning/dashboards/.
apiVersion: 1
providers:
  - name: nidsd
    type: file
    options:
      path: /var/lib/grafana/dashboards/nidsd
