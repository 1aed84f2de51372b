# Severity 3, a scan from the Internet, is routine: it is on the dashboard and wakes nobody.
groups:
  - name: nidsd
    rules:
      - alert: NidsdAttackFromInside
        expr: sum by (instance, class) (nidsd_incidents_open{severity="1"}) > 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.class }} from a host of your own, seen by {{ $labels.instance }}"
      - alert: NidsdAttack
        expr: sum by (instance, class) (nidsd_incidents_open{severity="2"}) > 0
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
      - alert: NidsdReloadRefused
        expr: increase(nidsd_reloads_total{result="refused"}[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} refused its new settings; run nidsd doctor"
