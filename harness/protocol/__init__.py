"""Protocols: load, digest, derive, calibrate."""
