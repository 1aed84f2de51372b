"""Capture, pipeline, incidents, outputs, configuration, lifecycle and command line."""
