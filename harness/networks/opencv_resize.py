"""OpenCV's bilinear resize of 8-bit pictures, on any device and with exactly OpenCV's pixels.

OpenCV works in integers, so a GPU can repeat its sums. A frame then needs no second upload in its resized form.
"""

import numpy as np
import torch
from torch import Tensor

from harness.networks.pixels import upload

_ONE = 1 << 11  # in OpenCV's weights


def opencv_bilinear(pictures: Tensor, size: tuple[int, int]) -> Tensor:
    """Uint8 pictures [B, H, W, 3] at this width and height. The shifts drop the same bits as OpenCV's."""
    left, right = _weighted_neighbours(pictures, 2, size[0], whole_at_ends=True)
    above, below = _weighted_neighbours((left + right) >> 4, 1, size[1], whole_at_ends=False)
    return (((above >> 16) + (below >> 16) + 2) >> 2).to(torch.uint8)


def _weighted_neighbours(pictures: Tensor, axis: int, length: int, whole_at_ends: bool) -> list[Tensor]:
    """The pixels on either side of each new one, times their weights.

    Beyond the first or last pixel, OpenCV gives one column the whole weight, but takes a row twice.
    """
    last = pictures.shape[axis] - 1
    centres = ((np.arange(length) + 0.5) * (1 / (length / (last + 1))) - 0.5).astype(np.float32)
    centres = centres.clip(0, last) if whole_at_ends else centres
    before = np.floor(centres)
    places, shares = [before, before + 1], [1 - (centres - before), centres - before]
    taps = np.stack([np.clip(places, 0, last), np.rint(np.multiply(shares, _ONE))], axis=1).astype(np.int32)
    return [
        pictures.index_select(axis, place) * weight.view(-1, *[1] * (3 - axis))
        for place, weight in upload(taps, pictures.device)
    ]
