"""Events as EVE records, for the alert log and syslog."""
