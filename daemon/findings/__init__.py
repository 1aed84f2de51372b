"""The life of each incident and lead, what is reported of it, and its record."""
