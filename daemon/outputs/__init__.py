"""The sinks: alerts, flow files and the report, and the queues in front of them."""
