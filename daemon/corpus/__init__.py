"""Labelled captures: their rules, and the examples and scores made from them."""
