# Run with: promtool test rules nidsd.rules.test.yml
rule_files: [nidsd.rules.yml]
tests:
  - name: attacks alert by severity, and a routine scan does not
    interval: 1m
    input_series:
      - {series: 'nidsd_alerts_total{instance="gw",class="portscan",severity="1"}', values: 0 0 1 1}
      - {series: 'nidsd_alerts_total{instance="gw",class="ddos",severity="2"}', values: 0 0 0 2}
      - {series: 'nidsd_alerts_total{instance="gw",class="portscan",severity="3"}', values: 5 6 7 8}
    alert_rule_test:
      - {eval_time: 1m, alertname: NidsdAttackFromInside}
      - {eval_time: 1m, alertname: NidsdAttack}
      - eval_time: 2m
        alertname: NidsdAttackFromInside
        exp_alerts:
          - exp_labels: {instance: gw, class: portscan, severity: critical, raised: 120}
            exp_annotations:
              summary: portscan from a host of your own, seen by gw
      - eval_time: 3m
        alertname: NidsdAttack
        exp_alerts:
          - exp_labels: {instance: gw, class: ddos, severity: warning, raised: 180}
            exp_annotations: &ddos
              summary: ddos from outside, seen by gw
  - name: an incident that opens and closes between scrapes
    interval: 1m
    input_series:
      - {series: 'nidsd_alerts_total{instance="gw",class="ddos",severity="2"}', values: 0 1x20}
      - {series: 'nidsd_incidents_open{instance="gw",class="ddos",severity="2"}', values: 0x21}
      - {series: 'process_start_time_seconds{instance="gw"}', values: 7x21}
    alert_rule_test:
      - eval_time: 1m
        alertname: NidsdAttack
        exp_alerts:
          - exp_labels: {instance: gw, class: ddos, severity: warning, raised: 60}
            exp_annotations: *ddos
      - eval_time: 10m
        alertname: NidsdAttack
        exp_alerts:
          - exp_labels: {instance: gw, class: ddos, severity: warning, raised: 60}
            exp_annotations: *ddos
      - {eval_time: 12m, alertname: NidsdAttack}
  - name: a long incident is one alert, even through a failed scrape
    interval: 1m
    input_series:
      - {series: 'nidsd_alerts_total{instance="gw",class="ddos",severity="2"}', values: 0 1x19 stale 1x19}
      - {series: 'nidsd_incidents_open{instance="gw",class="ddos",severity="2"}', values: 0 1x19 stale 1x9 0x9}
      - {series: 'process_start_time_seconds{instance="gw"}', values: 7x20 stale 7x19}
    alert_rule_test:
      - eval_time: 21m
        alertname: NidsdAttack
        exp_alerts:
          - exp_labels: {instance: gw, class: ddos, severity: warning, raised: 60}
            exp_annotations: *ddos
      - eval_time: 30m
        alertname: NidsdAttack
        exp_alerts:
          - exp_labels: {instance: gw, class: ddos, severity: warning, raised: 60}
            exp_annotations: *ddos
      - {eval_time: 33m, alertname: NidsdAttack}
  - name: a second attack during the first is another alert
    interval: 1m
    input_series:
      - {series: 'nidsd_alerts_total{instance="gw",class="ddos",severity="2"}', values: 0 1 1 2}
      - {series: 'nidsd_incidents_open{instance="gw",class="ddos",severity="2"}', values: 0 1 1 2}
      - {series: 'process_start_time_seconds{instance="gw"}', values: 7x3}
    alert_rule_test:
      - eval_time: 2m
        alertname: NidsdAttack
        exp_alerts:
          - exp_labels: {instance: gw, class: ddos, severity: warning, raised: 60}
            exp_annotations: *ddos
      - eval_time: 3m
        alertname: NidsdAttack
        exp_alerts:
          - exp_labels: {instance: gw, class: ddos, severity: warning, raised: 180}
            exp_annotations: *ddos
  - name: a restart ends no alert, and an attack just after one is another
    interval: 1m
    input_series:
      - {series: 'nidsd_alerts_total{instance="gw",class="ddos",severity="2"}', values: 1 stale 0 1 1}
      - {series: 'nidsd_incidents_open{instance="gw",class="ddos",severity="2"}', values: 1 stale 0 1 1}
      - {series: 'process_start_time_seconds{instance="gw"}', values: 7 stale 100 100 220}
    alert_rule_test:
      - eval_time: 1m
        alertname: NidsdAttack
        exp_alerts:
          - exp_labels: {instance: gw, class: ddos, severity: warning, raised: 0}
            exp_annotations: *ddos
      - eval_time: 2m
        alertname: NidsdAttack
        exp_alerts:
          - exp_labels: {instance: gw, class: ddos, severity: warning, raised: 0}
            exp_annotations: *ddos
      - eval_time: 3m
        alertname: NidsdAttack
        exp_alerts:
          - exp_labels: {instance: gw, class: ddos, severity: warning, raised: 180}
            exp_annotations: *ddos
      - eval_time: 4m
        alertname: NidsdAttack
        exp_alerts:
          - exp_labels: {instance: gw, class: ddos, severity: warning, raised: 240}
            exp_annotations: *ddos
  - name: a restart is not an outage
    interval: 1m
    input_series:
      - {series: 'up{instance="gw",job="nidsd"}', values: 1 0 1 0 0 0}
    alert_rule_test:
      - {eval_time: 1m, alertname: NidsdDown}
      - eval_time: 5m
        alertname: NidsdDown
        exp_alerts:
          - exp_labels: {instance: gw, job: nidsd, severity: critical}
            exp_annotations:
              summary: nidsd on gw does not answer
  - name: a link that is up but silent
    interval: 1m
    input_series:
      - {series: 'nidsd_interface_up{instance="gw",iface="lan0"}', values: 1x30}
      - {series: 'nidsd_interface_packets_total{instance="gw",iface="lan0"}', values: 0+60x10 600x20}
    alert_rule_test:
      - {eval_time: 15m, alertname: NidsdBlind}
      - eval_time: 27m
        alertname: NidsdBlind
        exp_alerts:
          - exp_labels: {instance: gw, iface: lan0, severity: warning}
            exp_annotations:
              summary: gw sees no packets on lan0
  - name: a link that is down
    interval: 1m
    input_series:
      - {series: 'nidsd_interface_up{instance="gw",iface="lan0"}', values: 1 0x10}
    alert_rule_test:
      - {eval_time: 2m, alertname: NidsdBlind}
      - eval_time: 7m
        alertname: NidsdBlind
        exp_alerts:
          - exp_labels: {instance: gw, iface: lan0, severity: warning}
            exp_annotations:
              summary: gw sees no packets on lan0
  - name: a few drops are tolerated
    interval: 1m
    input_series:
      - {series: 'nidsd_interface_packets_total{instance="gw",iface="lan0"}', values: 0+10000x30}
      - {series: 'nidsd_kernel_drops_total{instance="gw",iface="lan0"}', values: 0+10x14 150+500x15}
    alert_rule_test:
      - {eval_time: 14m, alertname: NidsdDropping}
      - eval_time: 25m
        alertname: NidsdDropping
        exp_alerts:
          - exp_labels: {instance: gw, iface: lan0, severity: warning}
            exp_annotations:
              summary: gw misses over 1% of the packets on lan0
  - name: a table that stays full
    interval: 1m
    input_series:
      - {series: 'nidsd_flows_evicted_total{instance="gw"}', values: 0 9x14 9+100x15}
    alert_rule_test:
      - {eval_time: 12m, alertname: NidsdTableFull}
      - eval_time: 29m
        alertname: NidsdTableFull
        exp_alerts:
          - exp_labels: {instance: gw, severity: warning}
            exp_annotations:
              summary: gw ends flows early; unless it is a flood, raise max_flows
  - name: one lost line
    interval: 1m
    input_series:
      - {series: 'nidsd_output_lost_lines_total{instance="gw",output="alerts"}', values: 0 0 0 1}
    alert_rule_test:
      - {eval_time: 2m, alertname: NidsdLogLoss}
      - eval_time: 3m
        alertname: NidsdLogLoss
        exp_alerts:
          - exp_labels: {instance: gw, output: alerts, severity: warning}
            exp_annotations:
              summary: gw is losing lines of alerts
  - name: alerts that wait and wait
    interval: 1m
    input_series:
      - {series: 'nidsd_output_queue_bytes{instance="gw",output="alerts"}', values: 0 900 0 900x15}
    alert_rule_test:
      - {eval_time: 6m, alertname: NidsdLogStalled}
      - eval_time: 15m
        alertname: NidsdLogStalled
        exp_alerts:
          - exp_labels: {instance: gw, output: alerts, severity: warning}
            exp_annotations:
              summary: gw cannot write its alerts
  - name: a state that is locked for a moment, then down for long, then mended
    interval: 1m
    input_series:
      - {series: 'nidsd_state_up{instance="gw"}', values: 1 0 0 1 0x9 1x3}
    alert_rule_test:
      - {eval_time: 2m, alertname: NidsdStateDown}
      - {eval_time: 8m, alertname: NidsdStateDown}
      - eval_time: 10m
        alertname: NidsdStateDown
        exp_alerts:
          - exp_labels: {instance: gw, severity: warning}
            exp_annotations:
              summary: gw cannot write its state; run nidsd doctor
      - {eval_time: 15m, alertname: NidsdStateDown}
  - name: a refused reload
    interval: 1m
    input_series:
      - {series: 'nidsd_reloads_total{instance="gw",result="refused"}', values: 0 0 1}
    alert_rule_test:
      - {eval_time: 1m, alertname: NidsdReloadRefused}
      - eval_time: 2m
        alertname: NidsdReloadRefused
        exp_alerts:
          - exp_labels: {instance: gw, result: refused, severity: warning}
            exp_annotations:
              summary: gw refused its new settings; run nidsd doctor
  - name: a threat list that stays unreadable
    interval: 1m
    input_series:
      - {series: 'nidsd_threat_lists_failing{instance="gw"}', values: 0 1x20}
    alert_rule_test:
      - {eval_time: 10m, alertname: NidsdThreatListRefused}
      - eval_time: 17m
        alertname: NidsdThreatListRefused
        exp_alerts:
          - exp_labels: {instance: gw, severity: warning}
            exp_annotations:
              summary: gw cannot read a threat list; run nidsd doctor
  - name: changes that the state lost
    interval: 1m
    input_series:
      - {series: 'nidsd_state_lost_rows_total{instance="gw"}', values: 0 0 0 7}
    alert_rule_test:
      - {eval_time: 2m, alertname: NidsdStateLoss}
      - eval_time: 3m
        alertname: NidsdStateLoss
        exp_alerts:
          - exp_labels: {instance: gw, severity: warning}
            exp_annotations:
              summary: gw is losing changes to its state; run nidsd doctor
  - name: one service fails for long, and another fails once and then waits for its digest
    interval: 1m
    input_series:
      - {series: 'nidsd_notification_failures_total{instance="gw",service="1:ntfys"}', values: 0 5 6x8 7x5}
      - {series: 'nidsd_notifications_waiting{instance="gw",service="1:ntfys"}', values: 1x10 0x5}
      - {series: 'nidsd_notification_failures_total{instance="gw",service="2:json"}', values: 0 1x15}
      - {series: 'nidsd_notifications_waiting{instance="gw",service="2:json"}', values: 3x16}
      - {series: 'nidsd_notifications_total{instance="gw",service="2:json"}', values: 0 0 1x14}
    alert_rule_test:
      - {eval_time: 4m, alertname: NidsdNotifyFailing}
      - eval_time: 8m
        alertname: NidsdNotifyFailing
        exp_alerts:
          - exp_labels: {instance: gw, service: "1:ntfys", severity: critical}
            exp_annotations:
              summary: gw cannot send its alerts to 1:ntfys
      - {eval_time: 12m, alertname: NidsdNotifyFailing}
  - name: a burst of leads over the cap, and then a stream
    interval: 1m
    input_series:
      - {series: 'nidsd_leads_withheld_total{instance="gw"}', values: 0 50x39 51+1x40}
    alert_rule_test:
      - {eval_time: 35m, alertname: NidsdLeadsWithheld}
      - eval_time: 75m
        alertname: NidsdLeadsWithheld
        exp_alerts:
          - exp_labels: {instance: gw, severity: warning}
            exp_annotations:
              summary: gw has more leads than it may write; mute the known ones
  - name: a tunnel wakes someone, and a beacon does not
    interval: 1m
    input_series:
      - {series: 'nidsd_alerts_total{instance="gw",class="tunnel",severity="1"}', values: 0 0 1x9}
      - {series: 'nidsd_leads_total{instance="gw",class="beacon"}', values: 0 0 1x9}
    alert_rule_test:
      - {eval_time: 3m, alertname: NidsdAttack}
      - eval_time: 3m
        alertname: NidsdAttackFromInside
        exp_alerts:
          - exp_labels: {instance: gw, class: tunnel, raised: 120, severity: critical}
            exp_annotations:
              summary: tunnel from a host of your own, seen by gw
  - name: a sensor is cut off, and later the hub
    interval: 1m
    input_series:
      - {series: 'nidsd_publish_up{instance="gw"}', values: 1 0x30}
      - {series: 'nidsd_hub_sensor_up{instance="hub",sensor="north"}', values: 1 1 0x9}
      - {series: 'nidsd_hub_connected{instance="hub"}', values: 1x11 0x19}
    alert_rule_test:
      - {eval_time: 10m, alertname: NidsdNotPublishing}
      - {eval_time: 10m, alertname: NidsdHubDeaf}
      - eval_time: 5m
        alertname: NidsdSensorSilent
        exp_alerts:
          - exp_labels: {instance: hub, sensor: north, severity: warning}
            exp_annotations:
              summary: the sensor north is not heard at the hub
      - eval_time: 20m
        alertname: NidsdHubDeaf
        exp_alerts:
          - exp_labels: {instance: hub, severity: critical}
            exp_annotations:
              summary: the hub on hub hears no sensor
      - eval_time: 20m
        alertname: NidsdNotPublishing
        exp_alerts:
          - exp_labels: {instance: gw, severity: warning}
            exp_annotations:
              summary: gw cannot tell its hub all that it sees; run nidsd doctor
  - name: a break-in is not blamed on a host of your own, and a new device wakes nobody
    interval: 1m
    input_series:
      - {series: 'nidsd_alerts_total{instance="gw",class="breakin",severity="1"}', values: 0 0 1 1}
      - {series: 'nidsd_leads_total{instance="gw",class="new_device"}', values: 0 0 1 1}
    alert_rule_test:
      - {eval_time: 1m, alertname: NidsdBreakIn}
      - {eval_time: 3m, alertname: NidsdAttack}
      - {eval_time: 3m, alertname: NidsdAttackFromInside}
      - eval_time: 3m
        alertname: NidsdBreakIn
        exp_alerts:
          - exp_labels: {instance: gw, class: breakin, raised: 120, severity: critical}
            exp_annotations:
              summary: someone has probably guessed a password and got in, seen by gw
  - name: each model is slow at one gateway
    interval: 1m
    input_series:
      - {series: 'nidsd_batch_duration_seconds_sum{instance="a"}', values: 0+40x30}
      - {series: 'nidsd_peer_batch_duration_seconds_sum{instance="a"}', values: 0+20x30}
      - {series: 'nidsd_batch_duration_seconds_sum{instance="b"}', values: 0+20x30}
      - {series: 'nidsd_peer_batch_duration_seconds_sum{instance="b"}', values: 0+40x30}
    alert_rule_test:
      - {eval_time: 10m, alertname: NidsdModelSlow}
      - eval_time: 25m
        alertname: NidsdModelSlow
        exp_alerts:
          - exp_labels: {instance: a, model: flows, severity: warning}
            exp_annotations:
              summary: the model of flows takes over half a core on a
          - exp_labels: {instance: b, model: peers, severity: warning}
            exp_annotations:
              summary: the model of peers takes over half a core on b
  - name: the models do not fit one network, but fit a usual one and a quiet one
    interval: 5m
    input_series:
      - {series: 'nidsd_model_drift_ratio{instance="gw"}', values: 0.7x300}
      - {series: 'nidsd_model_drift_ratio{instance="usual"}', values: 0.7x100 0.1x200}
      - {series: 'nidsd_peers_judged_total{instance="gw",verdict="benign"}', values: 0+10x300}
      - {series: 'nidsd_peers_judged_total{instance="gw",verdict="suspect"}', values: 0+2x300}
      - {series: 'nidsd_peers_judged_total{instance="gw",verdict="sure"}', values: 0+2x300}
      - {series: 'nidsd_peers_judged_total{instance="usual",verdict="benign"}', values: 0+100x300}
      - {series: 'nidsd_peers_judged_total{instance="usual",verdict="suspect"}', values: 0+4x300}
      - {series: 'nidsd_peers_judged_total{instance="quiet",verdict="sure"}', values: 0 9x299}
    alert_rule_test:
      - {eval_time: 23h, alertname: NidsdUnfamiliarFlows}
      - eval_time: 25h
        alertname: NidsdUnfamiliarFlows
        exp_alerts:
          - exp_labels: {instance: gw, severity: warning}
            exp_annotations:
              summary: most flows at gw are unlike its model's; run nidsd calibrate
      - eval_time: 12h
        alertname: NidsdManySuspectPeers
        exp_alerts:
          - exp_labels: {instance: gw, severity: warning}
            exp_annotations:
              summary: gw suspects many peers; read its leads, and calibrate if they are harmless
