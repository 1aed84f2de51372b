"""Flows as CSV, JSON lines and Arrow."""
