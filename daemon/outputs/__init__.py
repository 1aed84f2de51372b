"""What leaves the daemon: alerts, flow rows, metrics and the summary."""
