"""Add to a weight the digest, size, revision and mirrors that `recorded.yaml` holds for its file."""

import functools
from pathlib import Path

import msgspec
from msgspec.structs import replace

from harness.files import Record, Sha256
from harness.protocol.definition import Source, Weight


class Entry(Record, frozen=True):
    source: Source | None = None
    revision: str | None = None  # This pins a source that names none.
    sha256: Sha256 | None = None
    size: int | None = None
    mirrors: list[Source] = []

    def describes(self, weight: Weight) -> bool:
        """A protocol that pins other bytes at the same source means another file, and has the last word."""
        same_file = self.source == weight.source if self.source else self.sha256 == weight.sha256
        facts = ((self.sha256, weight.sha256), (self.size, weight.size))
        return same_file and all(ours == theirs or None in (ours, theirs) for ours, theirs in facts)


@functools.cache
def entries() -> list[Entry]:
    return msgspec.yaml.decode(Path(__file__).with_suffix(".yaml").read_bytes(), type=list[Entry])


def completed(weight: Weight) -> Weight:
    """The weight with all that is known of its file. Its protocol stays as it is, so a draft stays a draft."""
    for entry in entries():
        if entry.describes(weight):
            weight = replace(
                weight,
                source=replace(weight.source, revision=weight.source.revision or entry.revision),
                sha256=weight.sha256 or entry.sha256,
                size=entry.size if weight.size is None else weight.size,
                mirrors=list(dict.fromkeys([*weight.mirrors, *entry.mirrors])),
            )
    return weight
