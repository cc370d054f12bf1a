"""BRISQUE (Mittal, Moorthy and Bovik, 2012), as pyiqa computes it: statistics of local contrast, and a regression.

In a flat area the contrast is only rounding error, yet its sign is counted. So the steps up to the contrast repeat
pyiqa's float32 operations, although a separable filter would be faster.
"""

import io
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from harness.networks.checkpoint import Layout, State
from harness.networks.loading.strict import checked_state

_NEIGHBOURS = ((0, 1), (1, 0), (1, 1), (-1, 1))  # as shifts of rows and columns
_HALVING_TAPS = (-3, -9, 29, 111, 111, 29, -9, -3)  # MATLAB's antialiased bicubic, over 256


def layout(architecture: Mapping[str, Any]) -> Layout:
    """The official file is a pair of these tensors, without their names."""
    count = architecture["support_vectors"]
    return {"coefficients": (count,), "vectors": (count, len(architecture["ranges"]))}


def load(content: bytes, architecture: Mapping[str, Any], device: torch.device) -> "Brisque":
    """The network on `device`. A file that is not such a pair raises `ValueError`."""
    pair, shapes = torch.load(io.BytesIO(content), "cpu", weights_only=True), layout(architecture)
    state = checked_state(dict(zip(shapes, pair, strict=True)), shapes, device)
    return Brisque(state, **{name: each for name, each in architecture.items() if name != "support_vectors"})


class Brisque:
    """`shapes` are the first, the last and the step of the grid on which distributions are fitted."""

    def __init__(
        self,
        state: State,
        *,
        luma: Sequence[float],
        window: int,
        sigma: float,
        shapes: Sequence[float],
        ranges: Sequence[Sequence[float]],
        gamma: float,
        offset: float,
    ) -> None:
        # The regression's terms are large and nearly cancel, so it is done in float64.
        self._coefficients, self._vectors = state["coefficients"].double(), state["vectors"].double()
        self._gamma, self._offset = gamma, offset
        device = self._vectors.device
        squares = (np.arange(window) - window // 2) ** 2
        bell = np.exp(-np.add.outer(squares, squares) / (2 * sigma * sigma))
        self._window = torch.from_numpy(bell / bell.sum()).float()[None, None].to(device)
        self._luma = torch.tensor(luma, device=device)
        self._low, self._high = torch.tensor(ranges, dtype=torch.float64, device=device).T
        first, last, step = shapes
        grid = torch.linspace(first, last, round((last - first) / step) + 1, dtype=torch.float64)
        ratios = ((1 / grid).lgamma() + (3 / grid).lgamma() - 2 * (2 / grid).lgamma()).exp()
        self._shapes, self._ratios = grid.to(device), ratios.to(device)

    def __call__(self, pictures: Tensor) -> Tensor:
        """The distortion of each [B, 3, H, W] RGB picture in 0-1: about 0 to 100, or NaN without any contrast."""
        scaled = 2 * (self.features(pictures) - self._low) / (self._high - self._low) - 1
        distances = (scaled[:, None] - self._vectors).square().sum(dim=2)
        return torch.exp(-self._gamma * distances) @ self._coefficients + self._offset

    def features(self, pictures: Tensor) -> Tensor:
        """Float64 [B, 36]: eighteen statistics at full size, and the same at half size."""
        luma = ((pictures.permute(0, 2, 3, 1) * self._luma).sum(dim=3) * 255).round()[:, None]
        return torch.stack([*self._statistics(luma), *self._statistics(_halved(_halved(luma, 2), 3))], dim=1)

    def _statistics(self, luma: Tensor) -> list[Tensor]:
        reach = [self._window.shape[-1] // 2] * 4
        mean, mean_square = (F.conv2d(F.pad(each, reach), self._window) for each in (luma, luma.square()))
        deviation = ((mean_square - mean.square()).abs() + torch.finfo(luma.dtype).eps).sqrt()
        contrast = (luma - mean) / (deviation + 1)
        variance = _mean(contrast.square())
        found = [self._shapes[_nearest(self._ratios, variance / _mean(contrast.abs()).square())], variance]
        for shift in _NEIGHBOURS:
            found += self._asymmetric_fit(contrast * contrast.roll(shift, dims=(2, 3)))
        return found

    def _asymmetric_fit(self, products: Tensor) -> list[Tensor]:
        """The shape, the mean and the two variances of a generalised Gaussian with unequal sides."""
        sides = (products.clamp(max=0).neg_(), products.clamp(min=0))
        squares = [_mean(side.square()) for side in sides]
        left, right = (square / _mean(side.sign()) for square, side in zip(squares, sides, strict=True))
        skew = (left / right).sqrt()
        ratio = _mean(products.abs()).square() / (squares[0] + squares[1])
        best = _nearest(1 / self._ratios, ratio * (skew**3 + 1) * (skew + 1) / (skew**2 + 1) ** 2)
        return [self._shapes[best], (right.sqrt() - left.sqrt()) / self._ratios[best].sqrt(), left, right]


def _mean(images: Tensor) -> Tensor:
    return images.mean(dim=(1, 2, 3)).double()


def _nearest(table: Tensor, values: Tensor) -> Tensor:
    return (table - values[:, None]).abs().argmin(dim=1)


def _halved(images: Tensor, axis: int) -> Tensor:
    """Half the length along one axis, rounded up. The border is mirrored with its last pixel repeated."""
    lines = images.transpose(2, axis)
    length = -(-lines.shape[2] // 2)
    padded = torch.cat([lines[:, :, :3].flip(2), lines, lines[:, :, -4:].flip(2)], dim=2)
    terms = [padded[:, :, start::2][:, :, :length] * (tap / 256) for start, tap in enumerate(_HALVING_TAPS)]
    return torch.stack(terms).sum(dim=0).transpose(2, axis)
