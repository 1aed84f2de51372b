"""The two drivers, live and replay, and what a service owes its host."""
