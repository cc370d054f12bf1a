"""WorldAtlas's own metrics, and a robust form of its motion accuracy."""
