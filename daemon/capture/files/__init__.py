"""Frames from capture files, folders and pipes."""
