"""Each module here has `CHECKS`, which maps the names of networks to their known answers."""
