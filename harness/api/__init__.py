"""The Python API, which the commands call. Import its names from `harness`."""
