"""Derive and freeze protocols."""

from collections.abc import Mapping
from pathlib import Path

from msgspec.structs import replace

from harness.api.reading import StrPath
from harness.errors import InputError
from harness.files import write_atomically
from harness.protocol.derive import derive, rewrite, with_weight_files, write_protocol
from harness.protocol.folder import DEFINITION_FILE, Protocol
from harness.protocol.release import register, require_entry
from harness.protocol.shipped import check_name, load_protocol, read_releases, released_digests
from harness.weights.recorded import completed
from harness.weights.store import import_file, obtain_all


def new_protocol(
    name: str, parent: StrPath, output: StrPath, weights: Mapping[str, StrPath] | None = None
) -> Protocol:
    """Write the parent under a new name, with these roles pinned to these files, and import the files."""
    old = load_protocol(parent)
    files = {role: Path(path) for role, path in (weights or {}).items()}
    protocol = derive(old, name, weights=with_weight_files(old, files))
    for role, path in files.items():
        import_file(path, [protocol.definition.weights[role]])
    write_protocol(protocol, Path(output))
    return protocol


def freeze_protocol(
    reference: StrPath, *, name: str | None = None, output: StrPath | None = None
) -> Protocol:
    """Pin every weight and register the digest in the changelog beside the folder.

    With `name` and `output` the frozen protocol is a new one, as it must be for a shipped draft.
    """
    draft = load_protocol(reference)
    if (name is None) != (output is None) or (name is None and draft.name in released_digests()):
        raise InputError("a shipped protocol is frozen under a new name, and --name and -o go together")
    folder = Path(output or reference).resolve()
    require_entry(name or draft.name, folder.parent)
    weights = dict(draft.definition.weights)
    unpinned = {role: weight for role, weight in weights.items() if weight.sha256 is None}
    for (role, weight), file in zip(unpinned.items(), obtain_all(list(unpinned.values())), strict=True):
        size = Path(file.path).stat().st_size
        weights[role] = replace(weight, source=completed(weight).source, sha256=file.sha256, size=size)
    frozen = (
        derive(draft, name, weights=weights)
        if name
        else rewrite(draft, weights=weights)
        if draft.is_draft
        else draft
    )
    check_name(frozen.id, read_releases(folder.parent))
    if name:
        write_protocol(frozen, folder)
    elif draft.is_draft:
        write_atomically(folder / DEFINITION_FILE, frozen.files[DEFINITION_FILE])
    register(frozen.id, folder.parent)
    return frozen
