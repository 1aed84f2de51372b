"""The packets of alerts: which they are, their collection from the ring, and their files."""
