"""Check this machine: its devices, its container engine, its weights and its networks."""
