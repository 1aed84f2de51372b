"""The detector of new behaviour in a device with settled habits."""
