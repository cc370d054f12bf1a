"""Reports and the other pages."""
