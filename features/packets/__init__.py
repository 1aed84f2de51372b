"""Frames to packets: headers, fragments and capture time."""
