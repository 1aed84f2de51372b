"""The detectors of data that is hidden in DNS or in pings."""
