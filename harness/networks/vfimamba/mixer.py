"""VFIMamba's state-space units, through which the two frames of a pair see each other.

Their images are [2 * pairs, C, H, W]: each pair's first frame, and then its second.
"""

import math
from functools import partial

import torch
import torch.nn.functional as F
from torch import Tensor

from harness.networks.kernels.convolution import Chain, Convolution
from harness.networks.kernels.linear import Linear
from harness.networks.kernels.scan import SelectiveScan
from harness.networks.loading.parameters import Parameters
from harness.networks.vfimamba.layers import layer_norm

_DIRECTIONS = 4  # by rows, by columns, and both in reverse
_STATE = 16
_silu = partial(F.silu, inplace=True)


class Unit:
    """Two residual updates: the scans, and then convolutions whose channels are gated."""

    def __init__(self, parameters: Parameters, width: int) -> None:
        self._mix = Chain(
            layer_norm(parameters / "ln_1", width), _Mixer(parameters / "self_attention", width)
        )
        branch = parameters / "conv_blk.cab"
        self._convolve = Chain(
            layer_norm(parameters / "ln_2", width),
            Convolution((branch / 0).kernel(width, width // 3, 3), F.gelu),
            Convolution((branch / 2).kernel(width // 3, width, 3)),
        )
        self._gate = Chain(
            Linear(*(branch / "3.attention.1").kernel(width, width // 30, 1), "relu"),
            Linear(*(branch / "3.attention.3").kernel(width // 30, width, 1)),
            torch.sigmoid,
        )
        self._skips = [
            parameters.tensor(name, width).view(-1, 1, 1) for name in ("skip_scale", "skip_scale2")
        ]

    def __call__(self, images: Tensor) -> Tensor:
        images = self._mix(images).addcmul_(images, self._skips[0])
        branch = self._convolve(images)
        gate = self._gate(branch.mean(dim=(2, 3)))
        return branch.mul_(gate[:, :, None, None]).addcmul_(images, self._skips[1])


class _Mixer:
    def __init__(self, parameters: Parameters, width: int) -> None:
        inner, self._rank = 2 * width, math.ceil(width / 16)
        values, gates = parameters.tensor("in_proj.weight", 2 * inner, width).chunk(2)
        self._values, self._gates = Linear(values), Linear(gates, activation="swish")
        self._depthwise = Convolution((parameters / "conv2d").kernel(1, inner, 3), _silu, groups=inner)
        select = parameters.tensor("x_proj_weight", _DIRECTIONS, self._rank + 2 * _STATE, inner)
        self._select = Linear(select.flatten(0, 1))
        logarithms = parameters.tensor("A_logs", _DIRECTIONS * inner, _STATE)
        self._by_direction = (
            -logarithms.exp().view(_DIRECTIONS, inner, _STATE).mT.contiguous(),
            parameters.tensor("dt_projs_weight", _DIRECTIONS, inner, self._rank).mT.contiguous(),
            parameters.tensor("dt_projs_bias", _DIRECTIONS, inner)[:, None],
            parameters.tensor("Ds", _DIRECTIONS * inner).view(_DIRECTIONS, 1, inner),
        )
        self._norm = layer_norm(parameters / "out_norm", inner)
        self._leave = Linear(parameters.tensor("out_proj.weight", width, inner))

    def __call__(self, images: Tensor) -> Tensor:
        pixels = images.permute(0, 2, 3, 1)
        values = self._depthwise(self._values(pixels).permute(0, 3, 1, 2)).permute(0, 2, 3, 1)
        mixed = self._norm(self._scan(values).permute(0, 3, 1, 2)).permute(0, 2, 3, 1)
        return self._leave(self._gates(pixels).mul_(mixed)).permute(0, 3, 1, 2)

    def _scan(self, values: Tensor) -> Tensor:
        """The sum of the four directions' outputs for channels-last `values`."""
        frames, height, width, inner = values.shape
        pixels = values.reshape(-1, inner)
        orders, sources = _routes(frames // 2, height, width, values.device)
        directions = torch.arange(len(orders), device=values.device)[:, None] % _DIRECTIONS
        selected = self._select(pixels).view(len(pixels) * _DIRECTIONS, -1)
        selected = F.embedding(orders * _DIRECTIONS + directions, selected)
        rates, step_weight, step_bias, skip = (each.repeat(frames // 2, 1, 1) for each in self._by_direction)
        scan, outputs = SelectiveScan(rates), pixels.new_empty(*orders.shape, inner)
        chunks = (torch.split(each, scan.chunk, dim=1) for each in (orders, selected, outputs))
        for order, chosen, output in zip(*chunks, strict=True):
            chunk = F.embedding(order, pixels)
            narrow_steps, entries, readouts = chosen.split_with_sizes([self._rank, _STATE, _STATE], dim=2)
            steps = F.softplus(torch.baddbmm(step_bias, narrow_steps, step_weight))
            torch.addcmul(scan(chunk, steps, entries, readouts), chunk, skip, out=output)
        return F.embedding_bag(sources, outputs.view(-1, inner), mode="sum").view(values.shape)


def _routes(pairs: int, height: int, width: int, device: torch.device) -> tuple[Tensor, Tensor]:
    """The pixel at each step of each scan, [4 * pairs, steps], and the four outputs that each pixel sums."""
    length = 2 * height * width
    numbers = torch.arange(length, device=device)
    by_rows = numbers.view(2, height, width).permute(1, 2, 0).flatten()
    by_columns = numbers.view(2, height, width).permute(2, 1, 0).flatten()
    orders = torch.stack([by_rows, by_columns, by_rows.flip(0), by_columns.flip(0)])

    row_steps = numbers.view(height, width, 2).permute(2, 0, 1).flatten()
    # This does not lead a column's outputs back to their own pixels, but the authors' code reads them so.
    column_steps = numbers.view(2, width, height).mT.flatten()[row_steps]
    steps = torch.stack([row_steps, column_steps, length - 1 - row_steps, length - 1 - column_steps], dim=1)
    sources = steps + torch.arange(_DIRECTIONS, device=device) * length

    starts = torch.arange(pairs, device=device).view(-1, 1, 1) * length
    return (starts + orders).flatten(0, 1), (_DIRECTIONS * starts + sources).flatten(0, 1)
