"""The detector that runs a model on flows and gathers its votes into incidents."""
