"""Keys, signing, verification and audits."""
