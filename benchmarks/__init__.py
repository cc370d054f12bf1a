"""Benchmarks and checks against the originals. They run from a checkout, and are not in the wheel."""
