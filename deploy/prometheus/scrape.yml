# A whole configuration for a Prometheus on the gateway itself. For one that you already run,
# copy the job and the rule file into yours.
global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - nidsd.rules.yml

alerting:
  alertmanagers:
    - static_configs:
        - targets: ["127.0.0.1:9093"]

scrape_configs:
  - job_name: nidsd
    scrape_interval: 5s # part of the time from an alert to its mail
    static_configs:
      # One for each gateway. Another host needs its `metrics` set to an address that is reachable.
      - targets: ["127.0.0.1:9788"]
  # With a hub:
  # - job_name: nidsd-hub
  #   static_configs:
  #     - targets: ["127.0.0.1:9790"]
