# Mails each critical alert at once, and the rest in a batch. Fill in the mail server and address.
global:
  smtp_smarthost: localhost:25
  smtp_from: nidsd@example.org
  smtp_require_tls: false # true for any server but this machine's own

route:
  receiver: operator
  group_by: [alertname, instance]
  group_wait: 10m
  repeat_interval: 24h
  routes:
    - matchers: ['severity="critical"']
      group_wait: 10s
      repeat_interval: 4h

receivers:
  - name: operator
    email_configs:
      - to: operator@example.org
