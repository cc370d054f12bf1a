"""The weight store: fetch, import, verify."""
