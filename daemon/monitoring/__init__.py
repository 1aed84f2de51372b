"""What nidsd says of itself: metrics, the summary and messages. All from `Stats`."""
