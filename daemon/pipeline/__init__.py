"""The one pipeline, from frames to events, with its second thread and its statistics."""
