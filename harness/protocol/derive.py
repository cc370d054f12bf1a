"""Make a new protocol from an existing one."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec
import yaml
from msgspec.structs import replace

from harness.errors import InputError, ProtocolMismatchError
from harness.files import sha256_file, write_tree
from harness.protocol.definition import Name, Source, Weight
from harness.protocol.folder import DEFINITION_FILE, Protocol
from harness.protocol.shipped import released_digests, shipped_protocols


def derive(parent: Protocol, name: str, **changes: Any) -> Protocol:
    """The parent under a new name, with some fields of its definition replaced."""
    try:
        msgspec.convert(name, Name)
    except msgspec.ValidationError:
        raise InputError(f"{name!r} cannot name a protocol: use letters, digits, '_', '-' and '.'") from None
    if name in released_digests() or name == parent.name:
        raise ProtocolMismatchError(f"the name {name} is taken; a derived protocol needs its own")
    return rewrite(parent, name=name, derived_from=parent.id, supersedes=None, **changes)


def rewrite(protocol: Protocol, **changes: Any) -> Protocol:
    definition = replace(protocol.definition, **changes)
    text = yaml.safe_dump(
        msgspec.json.decode(msgspec.json.encode(definition)),
        sort_keys=False,
        default_flow_style=None,
        width=110,
        allow_unicode=True,
    )
    return Protocol({**protocol.files, DEFINITION_FILE: text.encode()}, definition.name)


def with_weight_files(parent: Protocol, files: Mapping[str, Path]) -> dict[str, Weight]:
    """The parent's weights, with the given roles pinned to these files."""
    weights = dict(parent.definition.weights)
    for role, path in files.items():
        if role not in weights:
            raise InputError(f"{parent.name} has no weight role {role}; it has {', '.join(weights)}")
        weights[role] = _pin(weights[role], path)
    return weights


def _pin(weight: Weight, path: Path) -> Weight:
    digest = sha256_file(path)
    for protocol in shipped_protocols():
        for known in protocol.definition.weights.values():
            if (known.sha256, known.network) == (digest, weight.network):
                return replace(known, precision=weight.precision, parts=weight.parts, mirrors=[])
    with path.open("rb") as file:
        # A safetensors file is an 8-byte length and then JSON. Hub caches drop the extension.
        file_format = "safetensors" if file.read(9)[8:] == b"{" else "torch"
    size = path.stat().st_size
    return replace(
        weight,
        source=Source(path.name),
        mirrors=[],
        format=file_format if weight.holds_tensors else weight.format,
        sha256=digest,
        size=size,
        licence="not stated",
    )


def write_protocol(protocol: Protocol, folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} exists and is not an empty folder; choose another")
    write_tree(folder, protocol.files)
