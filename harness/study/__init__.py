"""The studies around a benchmark: agreement with human ratings, and writing prompts."""
