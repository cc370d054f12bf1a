"""What differs between two protocols' definitions and files."""

from collections.abc import Iterator
from typing import Any

import msgspec

from harness.files import Record, sha256_bytes
from harness.protocol.folder import DEFINITION_FILE, Protocol


class Change(Record, frozen=True):
    path: str  # such as metrics.motion_accuracy.settings.dilation_pixels
    old: Any  # None where there is no such value
    new: Any


def changes(old: Protocol, new: Protocol) -> list[Change]:
    return list(_changes(_document(old), _document(new), ()))


def _document(protocol: Protocol) -> dict[str, Any]:
    document: dict[str, Any] = msgspec.to_builtins(protocol.definition)
    for name, content in protocol.files.items():
        if name != DEFINITION_FILE:
            is_schema = name in ("schemas/case.schema.json", "schemas/row.schema.json")
            document[name] = msgspec.json.decode(content) if is_schema else f"sha256:{sha256_bytes(content)}"
    return document


def _changes(old: Any, new: Any, path: tuple[str, ...]) -> Iterator[Change]:
    if old == new:
        return
    if all(isinstance(side, dict | None) for side in (old, new)):
        old, new = old or {}, new or {}
        for key in old | new:
            yield from _changes(old.get(key), new.get(key), (*path, key))
    else:
        yield Change(".".join(path), old, new)
