"""`nidsd hub`: many sensors' messages, in one state."""
