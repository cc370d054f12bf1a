"""The originals, each loaded once behind a small function."""
