"""VBench's own functions for the four dimensions that use GRiT, in the peers' second environment."""

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.peers.legacy import LegacyPeer
from harness.inputs.case import Case
from harness.protocol.folder import Protocol

DIMENSIONS = ("object_class", "multiple_objects", "color", "spatial_relationship")


def start(
    files: Mapping[str, Path], device: object, dimensions: list[str], remember: bool = False
) -> LegacyPeer:
    """The original, with the models that these dimensions need already loaded."""
    return LegacyPeer(
        "grit_script",
        checkpoint=files["object_detector"],
        vocabulary=files["bert_vocabulary"],
        device=str(device),
        dimensions=dimensions,
        remember=remember,
    )


def original_value(peer: LegacyPeer, dimension: str, video: Path, fields: Mapping[str, Any]) -> float | None:
    """The case's fields go to the original in the form of an entry of its prompt list."""
    prompt = fields.get("prompt", "")
    match dimension:
        case "object_class":
            wanted = {"object": fields["object"]}
        case "multiple_objects":
            names = fields["objects"]
            wanted = {"object": names if isinstance(names, str) else " and ".join(names)}
        case "color":
            wanted = {"color": fields["color"]}
            prompt = f"a {fields['color']} {fields['object']}" if "object" in fields else prompt
        case _:
            wanted = {dimension: {name: fields[name] for name in ("object_a", "object_b", "relationship")}}
    return peer(video=video, dimension=dimension, prompt=prompt, auxiliary_info=wanted)


def _scorer(
    dimension: str, protocol: Protocol, files: Mapping[str, Path], device: object
) -> Callable[[Case], float | None]:
    peer = start(files, device, [dimension])
    return lambda case: original_value(peer, dimension, case.path("video"), case.fields)


PEERS = {f"vbench_{dimension}": partial(_scorer, dimension) for dimension in DIMENSIONS}
