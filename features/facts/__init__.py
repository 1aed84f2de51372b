"""Plain counts of scans, guessing and floods: the second witness, beside the model."""
