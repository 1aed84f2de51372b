# Severity 3, a scan from the Internet, is routine: it is on the dashboard and wakes nobody.
# So are leads. The rules on attacks take every class of alert, your own model's too.
groups:
  - name: nidsd
    interval: 5s # part of the time from an alert to its mail
    rules:
      # The alerts of each run of nidsd, so that one before a restart and one after it are two.
      - record: run:nidsd_alerts:total
        expr: |
          (nidsd_alerts_total > 0) * on (job, instance) group_left (started)
            count_values by (job, instance) ("started", process_start_time_seconds)
          or ignoring (started) nidsd_alerts_total > 0
      # When that count last changed. It stays for ten minutes, and while an incident is open.
      - record: class:nidsd_last_alert:timestamp_seconds
        expr: |
          max without (started) (timestamp(
            run:nidsd_alerts:total
            unless run:nidsd_alerts:total == last_over_time(run:nidsd_alerts:total[1h] offset 1ms)
          ))
          or last_over_time(class:nidsd_last_alert:timestamp_seconds[1h]) > time() - 600
          or last_over_time(class:nidsd_last_alert:timestamp_seconds[1h])
            and last_over_time(nidsd_incidents_open[5m]) > 0
      # That time is a label, because Alertmanager takes only new labels for news.
      - alert: NidsdAttackFromInside
        expr: |
          count_values by (instance, class)
            ("raised", floor(class:nidsd_last_alert:timestamp_seconds{severity="1", class!="breakin"}))
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.class }} from a host of your own, seen by {{ $labels.instance }}"
      # It has severity 1 from anywhere, so its source need not be a host of your own.
      - alert: NidsdBreakIn
        expr: |
          count_values by (instance, class)
            ("raised", floor(class:nidsd_last_alert:timestamp_seconds{class="breakin"}))
        labels: {severity: critical}
        annotations:
          summary: "someone has probably guessed a password and got in, seen by {{ $labels.instance }}"
      - alert: NidsdAttack
        expr: |
          count_values by (instance, class)
            ("raised", floor(class:nidsd_last_alert:timestamp_seconds{severity="2"}))
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.class }} from outside, seen by {{ $labels.instance }}"
      - alert: NidsdDown
        expr: up{job="nidsd"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "nidsd on {{ $labels.instance }} does not answer"
      - alert: NidsdBlind
        expr: nidsd_interface_up == 0 or rate(nidsd_interface_packets_total[10m]) == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} sees no packets on {{ $labels.iface }}"
      - alert: NidsdDropping
        expr: rate(nidsd_kernel_drops_total[5m]) > 0.01 * rate(nidsd_interface_packets_total[5m])
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} misses over 1% of the packets on {{ $labels.iface }}"
      - alert: NidsdTableFull
        expr: rate(nidsd_flows_evicted_total[5m]) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} ends flows early; unless it is a flood, raise max_flows"
      - alert: NidsdLogLoss
        expr: increase(nidsd_output_lost_lines_total[10m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} is losing lines of {{ $labels.output }}"
      - alert: NidsdLogStalled
        expr: min_over_time(nidsd_output_queue_bytes{output!="flows"}[5m]) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot write its {{ $labels.output }}"
      - alert: NidsdStateDown
        expr: nidsd_state_up == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot write its state; run nidsd doctor"
      - alert: NidsdStateLoss
        expr: increase(nidsd_state_lost_rows_total[10m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} is losing changes to its state; run nidsd doctor"
      # A failed message is tried again at least once a minute. One that waits for a digest is not.
      - alert: NidsdNotifyFailing
        # Tries back off to ten minutes apart.
        expr: >-
          increase(nidsd_notification_failures_total[15m]) > 0 and nidsd_notifications_waiting > 0
          unless increase(nidsd_notifications_total[15m]) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot send its alerts to {{ $labels.service }}"
      - alert: NidsdLeadsWithheld
        expr: increase(nidsd_leads_withheld_total[10m]) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has more leads than it may write; mute the known ones"
      - alert: NidsdReloadRefused
        expr: increase(nidsd_reloads_total{result="refused"}[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} refused its new settings; run nidsd doctor"
      - alert: NidsdThreatListRefused
        expr: nidsd_threat_lists_failing > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot read a threat list; run nidsd doctor"
  - name: nidsd-models
    rules:
      - alert: NidsdModelSlow
        expr: |
          label_replace(rate(nidsd_batch_duration_seconds_sum[5m]), "model", "flows", "", "") > 0.5
          or label_replace(rate(nidsd_peer_batch_duration_seconds_sum[5m]), "model", "peers", "", "") > 0.5
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "the model of {{ $labels.model }} takes over half a core on {{ $labels.instance }}"
      - alert: NidsdUnfamiliarFlows
        expr: nidsd_model_drift_ratio > 0.5
        for: 1d
        labels: {severity: warning}
        annotations:
          summary: "most flows at {{ $labels.instance }} are unlike its model's; run nidsd calibrate"
      # The 1,000 keeps a few looks on a quiet network from making a large share.
      - alert: NidsdManySuspectPeers
        expr: |
          sum without (verdict) (increase(nidsd_peers_judged_total{verdict=~"suspect|sure"}[1d]))
          > 0.2 * clamp_min(sum without (verdict) (increase(nidsd_peers_judged_total[1d])), 1000)
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} suspects many peers; read its leads, and calibrate if they are harmless"
  - name: nidsd-fleet
    rules:
      - alert: NidsdNotPublishing
        expr: nidsd_publish_up == 0 or increase(nidsd_publish_lost_total[30m]) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot tell its hub all that it sees; run nidsd doctor"
      - alert: NidsdHubDeaf
        expr: nidsd_hub_connected == 0 or up{job="nidsd-hub"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "the hub on {{ $labels.instance }} hears no sensor"
      - alert: NidsdSensorSilent
        expr: nidsd_hub_sensor_up == 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "the sensor {{ $labels.sensor }} is not heard at the hub"
