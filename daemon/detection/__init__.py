"""Verdicts to incidents."""
