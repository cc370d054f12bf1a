"""The strict ways in which a checkpoint's content becomes a network."""
