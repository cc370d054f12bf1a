"""Results: rows, statistics, signing, verifying, combining and showing them."""
