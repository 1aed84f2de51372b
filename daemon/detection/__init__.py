"""Flows to events: the detectors, and the policy that decides what is told."""
