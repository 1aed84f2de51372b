"""Snapshots to numbers: the feature sets and their text form."""
