"""Derived protocols with seeded weights, for networks whose trained files are out of reach."""

from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import Any

import msgspec
import torch
from safetensors.torch import save_file

from benchmarks.collecting import collected
from harness.files import sha256_json
from harness.networks.names import network_module
from harness.networks.seeded import seeded_state
from harness.protocol.definition import Definition, Weight
from harness.protocol.derive import derive, rewrite, with_weight_files, write_protocol
from harness.protocol.shipped import load_protocol
from harness.weights.store import import_file

Edit = Callable[[dict[str, Any]], None]
# So that scores fall inside their range, where clipping cannot hide a difference.
_OFFSETS = {"musiq": 50.0, "aesthetic_head": 5.0}


def shrink(document: dict[str, Any]) -> None:
    """An edit that makes each network tiny."""
    for weight in document["weights"].values():
        if small := collected("benchmarks.seeding", "SMALL").get(weight.get("network")):
            weight["architecture"] = weight.get("architecture", {}) | small


def seeded_file(weight: Weight, folder: Path, part: str | None = None) -> Path:
    """Untrained values under the real file's names and in its format. `part` is the role of a further file."""
    name = part or weight.network
    path = folder / f"{name}-{sha256_json(weight.architecture)[:8]}.seeded"
    if not path.exists():
        folder.mkdir(parents=True, exist_ok=True)
        seeders = collected("benchmarks.seeding", "SEEDERS")
        (seeders[part] if part else seeders.get(name, _seed_by_layout))(weight, path)
    return path


def _seed_by_layout(weight: Weight, path: Path) -> None:
    module = network_module(weight.network)
    state = seeded_state(module.layout(weight.architecture), getattr(module, "SEEDED_GAINS", {}))
    if weight.network in _OFFSETS:
        state[[name for name in state if name.endswith("bias")][-1]] += _OFFSETS[weight.network]
    if weight.network == "amt":
        state = {"state_dict": state}
    save_file(state, path) if weight.format == "safetensors" else torch.save(state, path)


def _seeded_role(role: str, weights: Mapping[str, Weight], folder: Path) -> Path:
    if weights[role].network:
        return seeded_file(weights[role], folder)
    owner = next((each for each in weights.values() if role in each.parts.values()), weights[role])
    return seeded_file(owner, folder, role)


def stand_in(
    parent: str,
    folder: Path,
    seeded: Collection[str] = (),
    files: Mapping[str, Path] | None = None,
    edit: Edit | None = None,
) -> Path:
    """Write `parent` as a protocol named after `folder`, and import its weights.

    `edit` changes the definition first. The `seeded` roles then get seeded weights, and others their `files`.
    """
    protocol = load_protocol(parent)
    if edit:
        document = msgspec.json.decode(msgspec.json.encode(protocol.definition))
        edit(document)
        protocol = rewrite(protocol, **msgspec.structs.asdict(msgspec.convert(document, Definition)))
    weights = protocol.definition.weights
    files = files or {}
    chosen = {
        role: _seeded_role(role, weights, folder.parent / "seeded") for role in seeded if role not in files
    }
    chosen |= files
    protocol = derive(protocol, folder.name, weights=with_weight_files(protocol, chosen))
    for role, path in chosen.items():
        import_file(path, [protocol.definition.weights[role]])
    write_protocol(protocol, folder)
    return folder


def including(stand_ins: Mapping[str, Path]) -> Edit:
    """An edit that includes these stand-ins in place of the protocols that they are listed under.

    They must lie beside the folder of the protocol that includes them.
    """

    def edit(document: dict[str, Any]) -> None:
        for entry in document.get("includes", ()):
            found = load_protocol(stand_ins.get(entry["name"], entry["name"]))
            entry.update(name=found.name, digest=found.digest)

    return edit
