"""Fitting and scoring. It needs the `train` extra, and the daemon never imports it."""
