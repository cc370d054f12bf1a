"""SAM 2's memory attention on a device against the CPU, with seeded weights."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
import torch
from msgspec.structs import replace
from torch import Tensor

from benchmarks.stand_ins import seeded_file
from harness.networks.loaded import Network
from harness.networks.sam2.recall import Recall
from harness.protocol.definition import Weight
from harness.protocol.shipped import load_protocol

# Bfloat16 keeps 8 bits, so each of its roundings is up to 0.004.
BOUNDS = {"float32": 1e-3, "bfloat16": 3e-2}
_SIDE, _FRAMES = 256, 4


def memory_attention_errors(
    device: str, entered: Callable[[], AbstractContextManager[object]], scratch: Path
) -> dict[str, float]:
    """For each precision, the largest relative error in what any layer recalls of two objects' memories."""
    weight = load_protocol("robust_mask_contrast_v1").definition.weights["tracker"]
    weight = replace(weight, architecture={**weight.architecture, "image_size": _SIDE})
    path = seeded_file(weight, scratch / "seeded")
    expected, errors = _recalled(weight, path, "cpu"), {}
    for precision in BOUNDS:
        with entered():
            found = _recalled(replace(weight, precision={"cpu": "float32", "cuda": precision}), path, device)
        errors[precision] = ((found - expected).norm(dim=1) / expected.norm(dim=1)).max().item()
    return errors


def _recalled(weight: Weight, path: Path, device: str) -> Tensor:
    """One row for each layer, at each frame after the first."""
    frames = np.random.default_rng(0).integers(256, size=(_FRAMES, 144, 256, 3), dtype=np.uint8)
    prompts = np.zeros((2, 144, 256), bool)
    prompts[0, 20:80, 30:90] = prompts[1, 70:130, 140:230] = True
    outputs, recall = [], Recall.__call__

    def noting(*arguments: Any) -> Tensor:
        outputs.append(recall(*arguments))
        return outputs[-1]

    with Network(weight, path, device).active() as tracker, mock.patch.object(Recall, "__call__", noting):
        track = tracker.start(prompts, _FRAMES)
        for frame in frames:
            track.step(frame)
        return torch.stack(outputs).float().flatten(1).cpu()
