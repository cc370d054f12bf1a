"""Score in the pinned container. The host fetches weights, checks rows and signs."""
