"""Training and scoring the model of peers on labelled captures."""
