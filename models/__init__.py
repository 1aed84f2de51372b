"""Rows to verdicts: the model file, inference, datasets and training."""
