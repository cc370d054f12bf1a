"""Readers that match a benchmark's own list of cases with a user's videos. A protocol names one under `suite`."""

from harness.inputs.suites import vbench
from harness.inputs.suites.request import Reader

READERS: dict[str, Reader] = {"vbench/1": Reader(vbench.read, vbench.videos_to_make)}
