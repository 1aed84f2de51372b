"""One self-contained page about a replay, for an analyst."""
