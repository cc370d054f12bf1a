"""The signals that come with the harness. Authors of metrics import them from `harness.sdk.signals`."""
