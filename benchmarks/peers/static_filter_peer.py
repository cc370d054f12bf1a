"""VBench's own static filter, followed by its flickering."""

from collections.abc import Callable
from importlib import import_module
from typing import Any
from unittest import mock

import torch

from benchmarks.peers import vbench_peer
from benchmarks.peers.install import make_importable
from harness.inputs.case import Case
from harness.protocol.folder import Protocol


def filter_module(device: torch.device) -> Any:
    make_importable()
    module: Any = import_module("vbench.cli.static_filter")
    module.DEVICE = device  # It is always "cuda" there.
    return module


def load_filter(files: vbench_peer.Weights, device: torch.device) -> Any:
    """VBench's `StaticFilter`. Its own loading needs a GPU, so it gets the same RAFT from dynamic degree."""
    model, kind = vbench_peer.load_raft(files["flow"], device).model, filter_module(device).StaticFilter
    with mock.patch.object(kind, "load_model"):
        static_filter = kind(None, device)
    static_filter.model = model
    return static_filter


def flickering(
    protocol: Protocol, files: vbench_peer.Weights, device: torch.device
) -> Callable[[Case], float | None]:
    score = vbench_peer.temporal_flickering(files, device)
    static_filter = load_filter(files, device) if "flow" in files else None

    def peer(case: Case) -> float | None:
        video = case.path("video")
        if static_filter and case.fields.get("static_filter") and not static_filter.infer(str(video)):
            return None
        return score(video)

    return peer


PEERS = {"vbench_temporal_flickering": flickering}
