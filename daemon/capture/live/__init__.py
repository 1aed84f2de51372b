"""Frames from network interfaces."""
