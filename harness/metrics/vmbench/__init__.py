"""VMBench's five metrics."""
