"""VFIMamba frame interpolation (Zhang et al., 2024), for inference at time 0.5.

Like the authors' fast test-time augmentation, it also predicts the pair turned by 180 degrees, and takes the mean.
"""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import torch
from torch import Tensor

from harness.networks.checkpoint import Layout, State
from harness.networks.kernels.convolution import Chain
from harness.networks.kernels.resampling import Halving
from harness.networks.loading.parameters import Parameters, build, requested_layout
from harness.networks.vfimamba.layers import layer_norm, rectified
from harness.networks.vfimamba.mixer import Unit
from harness.networks.vfimamba.synthesis import Synthesis

_OWN_LEVELS = 3  # These levels see one frame alone. The other two see the pair.
_LEVELS = 5
_BYTES_PER_PIXEL = 5400  # The peak beside the weights, as measured at 832x480.


def layout(architecture: Mapping[str, Any]) -> Layout:
    """The official file's tensor names, without their `module.` prefix, and their shapes."""
    return requested_layout(partial(VfiMamba, **architecture))


def load(state: State, architecture: Mapping[str, Any], device: torch.device) -> "VfiMamba":
    """The network on `device`. A missing, extra or misshapen tensor raises `ValueError`."""
    # The authors' loader drops the cached masks and sizes that their training script may save.
    state = {name: tensor for name, tensor in state.items() if "attn_mask" not in name and "HW" not in name}
    return build(partial(VfiMamba, **architecture), state, device)


class Encoded(NamedTuple):
    """What follows from one frame alone. Each tensor holds it upright, and then turned."""

    pixels: Tensor
    levels: Sequence[Tensor]
    embedded: Tensor  # the input of the first level that sees the pair


class VfiMamba:
    """A frame is [1, 3, H, W] in 0-1, with sides that are multiples of 32. The authors give it BGR."""

    def __init__(self, parameters: Parameters, *, width: int, depths: Sequence[int]) -> None:
        at, widths = parameters / "feature_bone", [width << level for level in range(_LEVELS)]
        self._own_levels, self._embed, self._units = [], [], []
        for level, (outputs, depth) in enumerate(zip(widths, depths, strict=True)):
            embed, block = at / f"patch_embed{level}", at / f"block{level}"
            if level < _OWN_LEVELS:
                layers = [rectified(embed, outputs // 2, outputs, halves=True)] if level else []
                for index in range(depth):
                    layers.append(
                        rectified(block / "conv", outputs if layers else 3, outputs, first=2 * index)
                    )
                self._own_levels.append(Chain(*layers))
            else:
                halve = Halving((embed / "proj").kernel(outputs // 2, outputs, 3))
                self._embed.append(Chain(layer_norm(embed / "norm", outputs // 2), halve))
                self._units.append(
                    Chain(*(Unit(block / "blocks" / index, outputs) for index in range(depth)))
                )
        self._synthesise = Synthesis(parameters, widths)

    def working_bytes(self, height: int, width: int) -> int:
        """The memory that one pair of padded frames needs."""
        return _BYTES_PER_PIXEL * height * width

    def encode(self, frame: Tensor) -> Encoded:
        """The part of the work that serves both pairs that the frame is part of."""
        images = [torch.cat([frame, frame.flip(2, 3)]).contiguous(memory_format=torch.channels_last)]
        for level in self._own_levels:
            images.append(level(images[-1]))
        return Encoded(images[0], images[1:], self._embed[0](images[-1]))

    def between(self, first: Encoded, second: Encoded) -> Tensor:
        """The frame halfway between two encoded ones, limited to 0-1."""
        pairs = torch.stack([each.embedded.permute(0, 2, 3, 1) for each in (first, second)], dim=1)
        eighth = self._units[0](pairs.flatten(0, 1).permute(0, 3, 1, 2))
        sixteenth = self._units[1](self._embed[1](eighth))
        levels = [
            (first.pixels, second.pixels),
            *zip(first.levels, second.levels, strict=True),
            *((both[::2], both[1::2]) for both in (eighth, sixteenth)),
        ]

        def predict(turn: int) -> Tensor:  # One turn at a time takes half the memory.
            frames, *features = ((one[turn : turn + 1], other[turn : turn + 1]) for one, other in levels)
            return self._synthesise(frames, features)

        return (predict(0) + predict(1).flip(2, 3)) / 2

    def midpoint(self, first: Tensor, second: Tensor) -> Tensor:
        return self.between(self.encode(first), self.encode(second))
