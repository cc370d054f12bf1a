"""Metrics: one file each, saying which frames it needs and what its rule is."""
