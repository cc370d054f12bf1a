"""The readers that run inside the decoder process."""
