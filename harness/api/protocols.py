"""Derive protocols."""

from collections.abc import Mapping
from pathlib import Path

from harness.api.reading import StrPath
from harness.protocol.derive import derive, with_weight_files, write_protocol
from harness.protocol.folder import Protocol
from harness.protocol.shipped import load_protocol
from harness.weights.store import import_file


def new_protocol(
    name: str, parent: StrPath, output: StrPath, weights: Mapping[str, StrPath] | None = None
) -> Protocol:
    """Write the parent under a new name, with these roles pinned to these files, and import the files."""
    old = load_protocol(parent if isinstance(parent, str) else Path(parent))
    files = {role: Path(path) for role, path in (weights or {}).items()}
    protocol = derive(old, name, weights=with_weight_files(old, files))
    for role, path in files.items():
        import_file(path, [protocol.definition.weights[role]])
    write_protocol(protocol, Path(output))
    return protocol
