"""The feature pyramid that is made from the backbone's one map, and the pooling of boxes from it."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from harness.networks.checkpoint import Layout, State
from harness.networks.grit.architecture import Architecture
from harness.networks.grit.pooling import pool_boxes
from harness.networks.kernels.convolution import Convolution
from harness.networks.kernels.linear import Linear
from harness.networks.layers.vit import Norm, affine_layout, take_affine
from harness.networks.loading.parameters import Kernel
from harness.networks.pixels import upload

LEVELS = 5
_POOLED = tuple(
    f"backbone.fpn_stride{stride}_" for stride in (8, 16, 32)
)  # The levels that boxes are pooled from.
_ENLARGE = "backbone.fpn_stride_16_8.weight"
_COARSE = ("backbone.top_block.p6.", "backbone.top_block.p7.")


@dataclass(frozen=True)
class Features:
    """One picture's pyramid."""

    levels: Sequence[Tensor]  # each [1, channels, rows, columns], from the finest
    finest_stride: int
    middle_level_side: float

    def stride(self, level: int) -> int:
        return self.finest_stride << level

    def pool(self, boxes: Tensor, side: int) -> Tensor:
        """[boxes, channels, side, side] for boxes [boxes, 4] on the host, each from the level that suits its size."""
        sides = (boxes[:, 2:] - boxes[:, :2]).prod(1).sqrt()
        # The original numbers the middle level 4, which decides how this sum rounds.
        chosen = (4 + torch.log2(sides / self.middle_level_side + 1e-8)).floor().clamp(3, 5) - 3
        pooled = self.levels[0].new_empty(len(boxes), self.levels[0].shape[1], side, side)
        for level in set(chosen.int().tolist()):
            rows = (chosen == level).nonzero()[:, 0]
            some = pool_boxes(self.levels[level], boxes[rows] / self.stride(level), side)
            pooled[upload(rows.numpy(), pooled.device)] = some
        return pooled


class Pyramid:
    """Tokens [rows, columns, width] to five levels. It takes its tensors out of `state`."""

    def __init__(self, state: State, architecture: Architecture) -> None:
        self._architecture = architecture
        fine, middle, coarse = (state.pop(f"{stem}conv1.weight").flatten(1) for stem in _POOLED)
        # The transposed convolution and the 1x1 convolution after it are one map, to four cells' channels.
        fine = (
            torch.einsum("imyx,om->yxoi", state.pop(_ENLARGE).double(), fine.double()).flatten(0, 2).float()
        )
        self._narrow = [Linear(weight) for weight in (fine, middle, coarse)]
        self._smooth = [_Smoothing(state, stem, architecture.eps) for stem in _POOLED]
        self._halve = [Convolution(Kernel(*take_affine(state, stem)), stride=2) for stem in _COARSE]

    def __call__(self, tokens: Tensor) -> Features:
        rows, columns, _ = tokens.shape
        largest = tokens.view(rows // 2, 2, columns // 2, 2, -1).amax((1, 3))
        fine, middle, coarse = (
            narrow(x) for narrow, x in zip(self._narrow, (tokens, tokens, largest), strict=True)
        )
        fine = fine.view(rows, columns, 2, 2, -1).transpose(1, 2).reshape(2 * rows, 2 * columns, -1)
        levels = [smooth(x) for smooth, x in zip(self._smooth, (fine, middle, coarse), strict=True)]
        levels.append(self._halve[0](levels[-1]))
        levels.append(self._halve[1](levels[-1].relu()))
        return Features(levels, self._architecture.backbone.patch // 2, self._architecture.middle_level_side)


def pyramid_layout(architecture: Architecture) -> Layout:
    width, channels = architecture.backbone.width, architecture.channels
    shapes: Layout = {_ENLARGE: (width, width, 2, 2)}
    for stem in _POOLED:
        shapes[f"{stem}conv1.weight"] = (channels, width, 1, 1)
        shapes[f"{stem}conv2.weight"] = (channels, channels, 3, 3)
        shapes |= affine_layout(f"{stem}norm1.", channels) | affine_layout(f"{stem}norm2.", channels)
    for stem in _COARSE:
        shapes |= affine_layout(stem, channels, channels, 3, 3)
    return shapes


class _Smoothing:
    """Cells [rows, columns, channels] to a level, through a norm, a 3x3 convolution and another norm."""

    def __init__(self, state: State, stem: str, eps: float) -> None:
        weight = state.pop(f"{stem}conv2.weight")
        self._convolve = Convolution(Kernel(weight, weight.new_zeros(len(weight))))
        self._before, self._after = (
            Norm(*take_affine(state, f"{stem}norm{number}."), eps) for number in (1, 2)
        )

    def __call__(self, cells: Tensor) -> Tensor:
        convolved = self._convolve(self._before(cells)[None].movedim(3, 1))
        return self._after(convolved.movedim(1, 3)).movedim(3, 1)
