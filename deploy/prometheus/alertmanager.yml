# Mails everything within a minute. Fill in the mail server and address.
global:
  smtp_smarthost: localhost:25
  smtp_from: nidsd@example.org
  smtp_require_tls: false # true for any server but this machine's own

route:
  receiver: operator
  group_by: [alertname, instance]
  # Nothing is sent for an alert that ends during one of these waits, so keep them short.
  group_wait: 10s
  group_interval: 30s # the least time between a group's mails
  repeat_interval: 24h
  routes:
    - matchers: ['severity="critical"']
      repeat_interval: 4h

receivers:
  - name: operator
    email_configs:
      - to: operator@example.org
