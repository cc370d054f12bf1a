"""Leaderboards: what a benchmark admits, and how its entries rank."""
