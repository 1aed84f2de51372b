"""The latest frames, in memory, from which each alert takes its own."""
