"""The runner: plan, validate, cache, score."""
