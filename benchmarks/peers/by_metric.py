"""The peer of each metric, as a function from a cases file with one case to its raw value."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import torch

from benchmarks.collecting import collected
from benchmarks.peers import vbench_peer, worldatlas_peer
from harness.inputs.cases_file import read_cases
from harness.inputs.fingerprint import mask_files
from harness.inputs.geometry import parse_geometry
from harness.inputs.masks import align_masks
from harness.protocol.folder import Protocol
from harness.weights.store import obtain

Peer = Callable[[Path], float]


def peers_of(protocol: Protocol, names: Sequence[str], device: str) -> dict[str, Peer]:
    """They keep torch's defaults, which on a GPU allow TF32 in convolutions."""
    files = {role: Path(obtain(weight).path) for role, weight in protocol.weights_for(names).items()}
    if "vmbench_total" in protocol.definition.totals:
        from benchmarks.peers import vmbench_peer

        return vmbench_peer.scorers(vmbench_peer.Peer(protocol, files, device))
    return {name: _peer(name, protocol, files, torch.device(device)) for name in names}


def _peer(name: str, protocol: Protocol, files: vbench_peer.Weights, device: torch.device) -> Peer:
    listed = collected("benchmarks.peers", "PEERS", "_peer")
    if make := listed.get(f"long:{name}" if protocol.metrics[name].clips else name):
        score_case = make(protocol, files, device)
        return lambda cases: score_case(*read_cases(cases, cases.parent))
    family, _, dimension = name.replace("long_sequence", "long").partition("_")
    if name == "motion_accuracy":
        return _with_masks(worldatlas_peer.motion_accuracy(files, device))
    if name == "background_consistency":
        score = worldatlas_peer.background_consistency(files, device)
    elif family == "long":
        source = worldatlas_peer if dimension == "aesthetic_quality" else vbench_peer
        score = worldatlas_peer.over_clips(getattr(source, dimension)(files, device))
    else:
        score = getattr(vbench_peer, dimension)(files, device)
    half = any(each.precision[device.type] == "float16" for each in protocol.weights_for([name]).values())

    def peer(cases: Path) -> float:
        (case,) = read_cases(cases, cases.parent)
        with torch.autocast(device.type, enabled=half):
            return score(case.path("video"))

    return peer


def _with_masks(score: Callable[..., float]) -> Peer:
    def peer(cases: Path) -> float:
        (case,) = read_cases(cases, cases.parent)
        geometry = parse_geometry(case.fields["conditioning_geometry"])
        masks = align_masks(mask_files(case.path("mask_dir")), geometry, geometry.output_size)
        return score(case.path("video"), np.stack(masks.instances))

    return peer
