"""Packets to flows: the table, and the snapshots that it gives out."""
