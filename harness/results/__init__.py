"""Rows, summaries and statistics."""
