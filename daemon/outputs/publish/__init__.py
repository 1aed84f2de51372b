"""Messages to a hub, through NATS JetStream."""
