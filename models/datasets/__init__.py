"""Labelled rows, and the tables that they come from."""
