"""Pillow's bicubic and bilinear resizes of 8-bit pictures, on any device and with exactly Pillow's pixels.

Pillow works in integers, so a GPU can repeat its sums. A frame then needs no second upload in its resized form.
"""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image
from torch import Tensor

from harness.inputs.frames import Pixels
from harness.networks.pixels import upload

Filter = Image.Resampling
_FRACTION_BITS = 22  # of Pillow's weights
_RADIUS = {Filter.BICUBIC: 2, Filter.BILINEAR: 1}  # of each kernel
_SLOPE = -0.5  # of the bicubic kernel at a distance of 1


def pillow_bicubic(pictures: Sequence[Tensor], size: tuple[int, int]) -> Tensor:
    return pillow_resize(pictures, size, Filter.BICUBIC)


def pillow_resize(pictures: Sequence[Tensor], size: tuple[int, int], kernel: Filter) -> Tensor:
    """Uint8 pictures [H, W, 3] at this width and height, as one tensor [B, height, width, 3] on their device."""
    if pictures[0].device.type != "cpu":
        return in_integers(torch.stack(list(pictures)), size, kernel)

    def resized(pixels: Pixels) -> Pixels:
        return np.asarray(Image.fromarray(pixels).resize(size, kernel))

    arrays = [each.numpy() for each in pictures]
    with ThreadPoolExecutor(torch.get_num_threads()) as threads:  # Pillow resizes on one thread.
        return torch.from_numpy(np.stack(list((threads.map if len(arrays) > 1 else map)(resized, arrays))))


def in_integers(pictures: Tensor, size: tuple[int, int], kernel: Filter = Filter.BICUBIC) -> Tensor:
    """Pillow resizes one axis and then the other, and rounds to 8 bits after each."""
    passes = [(2, size[0]), (1, size[1])]
    _, height, width, _ = pictures.shape
    for axis, length in passes if _width_comes_first(height, width, size, kernel) else reversed(passes):
        if pictures.shape[axis] != length:
            pictures = _along(pictures, axis, length, kernel)
    return pictures


@lru_cache(64)
def _width_comes_first(height: int, width: int, size: tuple[int, int], kernel: Filter) -> bool:
    """The order depends on the sizes and on Pillow's version, so Pillow is asked, with pictures of noise."""
    random = np.random.default_rng(0)
    # A result of a few pixels may be the same in both orders. With one pass, it always is.
    for _ in range(100 if width != size[0] and height != size[1] else 0):
        noise = Image.fromarray(random.integers(256, size=(height, width), dtype=np.uint8))
        halfway = (noise.resize(each, kernel) for each in ((size[0], height), (width, size[1])))
        by_width, by_height = (each.resize(size, kernel) for each in halfway)
        if by_width != by_height:
            return by_width == noise.resize(size, kernel)
    return True


def _along(pictures: Tensor, axis: int, length: int, kernel: Filter) -> Tensor:
    places, weights = (upload(each, pictures.device) for each in _taps(pictures.shape[axis], length, kernel))
    weights = weights.view(*weights.shape, *[1] * (3 - axis))
    shape = [length if index == axis else side for index, side in enumerate(pictures.shape)]
    sums = torch.full(shape, 1 << (_FRACTION_BITS - 1), dtype=torch.int32, device=pictures.device)
    for place, weight in zip(places, weights, strict=True):
        sums += pictures.index_select(axis, place) * weight
    return (sums >> _FRACTION_BITS).clamp_(0, 255).to(torch.uint8)


@lru_cache(16)
def _taps(source: int, length: int, kernel: Filter) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
    """The places [taps, length] that each new pixel is summed from, and their weights in fixed point."""
    scale = source / length
    stretch = max(scale, 1)
    reach, centres = _RADIUS[kernel] * stretch, (np.arange(length) + 0.5) * scale
    first = np.maximum((centres - reach + 0.5).astype(int), 0)
    end = np.minimum((centres + reach + 0.5).astype(int), source)
    places = first + np.arange((end - first).max())[:, None]
    x = abs((places - centres + 0.5) * (1 / stretch))
    near, far = ((_SLOPE + 2) * x - (_SLOPE + 3)) * x * x + 1, (((x - 5) * x + 8) * x - 4) * _SLOPE
    curve = np.where(x < 1, near, far) if kernel is Filter.BICUBIC else 1 - x
    weights = np.where((places < end) & (x < _RADIUS[kernel]), curve, 0)
    weights /= weights.cumsum(axis=0)[-1]  # The order of this sum is Pillow's.
    fixed = weights * (1 << _FRACTION_BITS) + np.copysign(0.5, weights)
    return np.minimum(places, source - 1).astype(np.int32), fixed.astype(np.int32)
