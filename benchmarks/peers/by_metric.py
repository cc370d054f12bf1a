"""The peer of each metric, as a function from a cases file with one case to its raw value."""

from collections.abc import Callable, Sequence
from importlib import import_module
from pathlib import Path

import numpy as np
import torch

from benchmarks.peers import vbench_peer, worldatlas_peer
from harness.inputs.case import Case
from harness.inputs.cases_file import read_cases
from harness.inputs.fingerprint import mask_files
from harness.inputs.geometry import parse_geometry
from harness.inputs.masks import align_masks
from harness.protocol.folder import Protocol
from harness.weights.store import obtain

Peer = Callable[[Path], float | None]
# Modules with a table `PEERS`, by a rule or a network that marks their metrics. Only the one that is needed is
# imported, so that a peer's memory holds no other peer's libraries.
_MODULES = {
    "grit_peer": {"grit"},
    "recognition_peer": {"tag2text", "umt"},
    "clip_peer": {"clip_text", "viclip", "clip_iqa"},
    "static_filter_peer": {"static_flickering/1"},
    "vbench_long_peer": {"slow_fast_consistency/1"},
    "vbench_i2v_peer": {"i2v_subject_and_background/1", "camera_motion/1"},
}
_WORLDATLAS_MODULES = ("worldatlas_board_peer", "worldatlas_networks_peer")


def peers_of(protocol: Protocol, names: Sequence[str], device: str) -> dict[str, Peer]:
    """They keep torch's defaults, which on a GPU allow TF32 in convolutions."""
    files = {role: Path(obtain(weight).path) for role, weight in protocol.weights_for(names).items()}
    if "vmbench_total" in protocol.definition.totals:
        from benchmarks.peers import vmbench_peer

        return vmbench_peer.scorers(vmbench_peer.Peer(protocol, files, device))
    return {name: _of_cases_file(_peer(name, protocol, files, torch.device(device))) for name in names}


def _of_cases_file(score: Callable[[Case], float | None]) -> Peer:
    return lambda cases: score(*read_cases(cases, cases.parent))


def _peer(
    name: str, protocol: Protocol, files: vbench_peer.Weights, device: torch.device
) -> Callable[[Case], float | None]:
    metric, weights = protocol.metrics[name], protocol.weights_for([name]).values()
    marks = {metric.implementation, *(weight.network for weight in weights)}
    modules = [module for module, own in _MODULES.items() if own & marks]
    for module in modules or (_WORLDATLAS_MODULES if protocol.definition.includes else ()):
        listed = import_module(f"benchmarks.peers.{module}").PEERS
        if make := listed.get(f"long:{name}" if metric.clips else name):
            return make(protocol, files, device)
    if name == "motion_accuracy":
        return _with_masks(worldatlas_peer.motion_accuracy(files, device))
    family, _, dimension = name.replace("long_sequence", "long").partition("_")
    if name == "background_consistency":
        score = worldatlas_peer.background_consistency(files, device)
    elif family == "long":
        source = worldatlas_peer if dimension == "aesthetic_quality" else vbench_peer
        score = worldatlas_peer.over_clips(getattr(source, dimension)(files, device))
    else:
        score = getattr(vbench_peer, dimension)(files, device)
    half = any(each.precision[device.type] == "float16" for each in weights)
    return torch.autocast(device.type, enabled=half)(lambda case: score(case.path("video")))


def _with_masks(score: Callable[..., float]) -> Callable[[Case], float]:
    def peer(case: Case) -> float:
        geometry = parse_geometry(case.fields["conditioning_geometry"])
        masks = align_masks(mask_files(case.path("mask_dir")), geometry, geometry.output_size)
        return score(case.path("video"), np.stack(masks.instances))

    return peer
