"""The detectors, each in a folder with its triggers, its thresholds and any model."""
