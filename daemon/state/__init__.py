"""The SQLite database of incidents, leads, devices and their peers."""
