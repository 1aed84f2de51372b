"""The console: web pages over the state, for its owner alone."""
