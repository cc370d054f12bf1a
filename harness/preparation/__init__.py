"""Prepare inputs: match videos with their sources, find the geometry, make masks."""
