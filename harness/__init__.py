"""A reproducible benchmark harness for generated video."""
