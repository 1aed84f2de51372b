"""The papers' experiments, with their tables and plots."""
