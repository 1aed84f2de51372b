"""Infected devices: a network judges each peer, and plain facts turn its verdict into an alert."""
