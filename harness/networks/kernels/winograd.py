"""Winograd convolution on the CPU: 4x fewer multiplications for 3x3 kernels, 3x for 1x5 and 5x1.

A tile of outputs is `A @ ((G @ kernel) * (B @ patch))`. With channels last, applying B or A to an image is
a weighted sum of whole pixels, which is what `embedding_bag` computes: it cuts the tiles, pads with zeros and
transforms in one pass. The products in between are one grouped 1x1 convolution.
"""

from collections.abc import Callable
from copy import copy
from functools import cache, cached_property, lru_cache
from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from numpy.polynomial.polynomial import polyfromroots
from torch import Tensor

from harness.networks.kernels.onednn import PackedConvolution
from harness.networks.kernels.routes import Route, route_of

KERNEL_SIZES = ((3, 3), (1, 5), (5, 1))

# Interpolation points by kernel side, besides infinity. These keep float32 rounding small. They give tiles of 4x4
# outputs for a 3x3 kernel, of 6 outputs for five taps, and of 5 for two taps, which read a pixel and the one before it.
_POINTS = {
    1: (),
    2: (0, 0.625, -0.625, 1.5, -1.5),
    3: (0, 0.625, -0.625, 1.5, -1.5),
    5: (0, 0.4375, -0.4375, 0.8125, -0.8125, 1.25, -1.25, 2.25, -2.25),
}
# An image is worked through in bands of rows. Few channels need small bands, which stay in the cache; many
# channels need large ones, which repay reading the kernel. AVX2 waits less on memory, so its bands are larger.
_BAND_PRODUCTS_PER_CHANNEL = {Route.AVX2: 512, Route.AVX512: 128}
_OUTPUTS_AT_ONCE = 32  # A kernel is transformed in float64, in which a whole one could take 600 MB.


class _Transforms(NamedTuple):
    patch: Tensor  # B: [products, patch pixels]
    kernel: Tensor  # G: [products, kernel taps]
    output: Tensor  # A: [tile pixels, products]


class _WeightedSums(NamedTuple):
    """A sparse matrix that mixes the rows of a [rows, channels] tensor."""

    indices: Tensor
    offsets: Tensor
    weights: Tensor

    @classmethod
    def of(cls, indices: Tensor, weights: Tensor) -> "_WeightedSums":
        """One sum over each row of the last axis, without the terms whose weight is zero."""
        indices, weights = indices.int().expand_as(weights), weights.float()
        used = weights != 0
        counts = used.sum(-1).flatten()
        return cls(indices[used], (counts.cumsum(0) - counts).int(), weights[used])

    def __call__(self, rows: Tensor) -> Tensor:
        return F.embedding_bag(self.indices, rows, self.offsets, mode="sum", per_sample_weights=self.weights)


class WinogradConvolution:
    """A float32, stride-1 convolution of channels-last images that keeps their size."""

    def __init__(self, weight: Tensor, bias: Tensor) -> None:
        outputs, inputs, height, width = weight.shape
        self._size = (height, width)
        transforms = _transforms(self._size)
        products = len(transforms.kernel)
        spread = weight.new_empty(products, outputs, inputs)
        for start in range(0, outputs, _OUTPUTS_AT_ONCE):
            some = slice(start, start + _OUTPUTS_AT_ONCE)
            taps = weight[some].double().reshape(-1, height * width).T
            spread[:, some] = (transforms.kernel @ taps).view(products, -1, inputs)
        # The bias enters with the products, in shares that the output transform sums to one at each pixel.
        shares = torch.linalg.pinv(transforms.output).sum(1)
        self._multiply = PackedConvolution(
            spread.view(-1, inputs, 1, 1),
            torch.outer(shares, bias.double()).float().flatten(),
            groups=products,
        )
        self._outputs = outputs
        self._tile_inputs = products * inputs
        self._tile_height = len(_axis_transforms(height).output)
        band_products = _BAND_PRODUCTS_PER_CHANNEL[route_of(weight)] * inputs
        self._band_pixels = band_products // products * len(transforms.output)

    def __call__(self, images: Tensor, activation: Callable[[Tensor], Tensor]) -> Tensor:
        """`activation` is applied to [pixels, channels] pieces of the result, and may work in place."""
        batch, _, height, width = images.shape
        bands = -(-height * width // self._band_pixels)
        rows = -(-height // (self._tile_height * bands)) * self._tile_height
        images = images.permute(0, 2, 3, 1).contiguous()
        if batch == 1 and rows >= height:
            return activation(self._band(images[0], 0, height)).view(1, height, width, -1).permute(0, 3, 1, 2)
        results = images.new_empty(batch, height, width, self._outputs)
        for image, result in zip(images, results, strict=True):
            for top in range(0, height, rows):
                bottom = min(top + rows, height)
                result[top:bottom].flatten(0, 1).copy_(activation(self._band(image, top, bottom)))
        return results.permute(0, 3, 1, 2)

    @cached_property
    def _multiply_last(self) -> PackedConvolution:
        """The last of several bands is often shorter, and then needs the weight in a packing of its own."""
        return copy(self._multiply)

    def _band(self, image: Tensor, top: int, bottom: int) -> Tensor:
        height, width, _ = image.shape
        reach = self._size[0] // 2
        above, below = min(reach, top), min(reach, height - bottom)
        to_tiles, to_pixels = _plan(self._size, above, bottom - top, below, width)
        tiles = to_tiles(image[top - above : bottom + below].flatten(0, 1))
        multiply = self._multiply_last if top and bottom == height else self._multiply
        products = multiply(tiles.view(1, 1, -1, self._tile_inputs).permute(0, 3, 1, 2))
        return to_pixels(products.permute(0, 2, 3, 1).reshape(-1, self._outputs))


@cache
def _axis_transforms(side: int) -> _Transforms:
    """Toom-Cook matrices for one axis: evaluate at the points, multiply, and interpolate."""
    points = np.array(_POINTS[side], dtype=np.float64)
    others = [np.delete(points, index) for index in range(len(points))]

    def evaluation(terms: int) -> Tensor:
        return torch.from_numpy(np.vstack([np.vander(points, terms, increasing=True), np.eye(terms)[-1]]))

    patch = np.array([*(np.append(polyfromroots(roots), 0) for roots in others), polyfromroots(points)])
    divisors = np.array([*(np.prod(point - roots) for point, roots in zip(points, others, strict=True)), 1.0])
    return _Transforms(
        torch.from_numpy(patch),
        evaluation(side) / torch.from_numpy(divisors)[:, None],
        evaluation(len(points) + 2 - side).T.contiguous(),
    )


@cache
def _transforms(size: tuple[int, int]) -> _Transforms:
    return _Transforms(*map(torch.kron, _axis_transforms(size[0]), _axis_transforms(size[1])))


@lru_cache(maxsize=96)
def _plan(
    size: tuple[int, int], above: int, rows: int, below: int, width: int
) -> tuple[_WeightedSums, _WeightedSums]:
    """The input and output transforms of a band that has `above` and `below` real rows around it."""
    transforms = _transforms(size)
    (tile_height, patch_height), (tile_width, patch_width) = (
        _axis_transforms(side).output.shape for side in size
    )

    # Each patch's pixels, as [tiles down, tiles across, patch rows, patch columns].
    y = torch.arange(0, rows, tile_height).view(-1, 1, 1, 1) + torch.arange(patch_height)[:, None]
    x = torch.arange(0, width, tile_width).view(1, -1, 1, 1) + torch.arange(patch_width)
    y, x = y + above - size[0] // 2, x - size[1] // 2
    inside = (y >= 0) & (y < above + rows + below) & (x >= 0) & (x < width)
    to_tiles = _WeightedSums.of(
        (y * width + x).flatten(2)[:, :, None], transforms.patch * inside.flatten(2)[:, :, None]
    )

    y, x = torch.arange(rows)[:, None], torch.arange(width)
    tile = y // tile_height * inside.shape[1] + x // tile_width
    products = patch_height * patch_width
    to_pixels = _WeightedSums.of(
        tile[..., None] * products + torch.arange(products),
        transforms.output[y % tile_height * tile_width + x % tile_width],
    )
    return to_tiles, to_pixels
