"""Untrained, repeatable weights, for tests and benchmarks where the trained files are out of reach."""

import hashlib
import math
from collections.abc import Mapping
from types import MappingProxyType

import numpy as np
import torch

from harness.networks.checkpoint import Layout, State


def seeded_state(layout: Layout, gains: Mapping[str, float] = MappingProxyType({})) -> State:
    """Values for `layout` that keep activations near unit size. Scores from them mean nothing.

    Each gain multiplies the floating-point tensors whose name contains its key.
    """
    return {
        name: _seeded_tensor(name, shape, math.prod(gain for part, gain in gains.items() if part in name))
        for name, shape in layout.items()
    }


def _seeded_tensor(name: str, shape: tuple[int, ...], gain: float) -> torch.Tensor:
    if name.endswith("num_batches_tracked"):
        return torch.zeros(shape, dtype=torch.int64)
    # Seeding by name keeps a tensor's values apart from the rest of the layout.
    generator = np.random.default_rng(list(hashlib.sha256(name.encode()).digest()))
    noise = torch.from_numpy(np.asarray(generator.random(shape, dtype=np.float32))) * 2 - 1
    if len(shape) > 1:  # a kernel or a matrix: preserve the input's variance
        return noise * (gain * math.sqrt(3 / math.prod(shape[1:])))
    if name.endswith(("weight", "gamma", "running_var")):  # a scale: positive, and just below one
        return (0.75 + 0.25 * noise) * gain
    return noise * (0.1 * gain)
