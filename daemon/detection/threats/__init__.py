"""Threat lists: files of addresses, networks and names that no device should contact."""
