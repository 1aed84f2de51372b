"""What a long-running process owes its host: privileges, systemd's protocol, and checks."""
