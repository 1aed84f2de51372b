"""The detector of regular check-ins."""
