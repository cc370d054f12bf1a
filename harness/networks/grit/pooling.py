"""RoIAlign with aligned corners, and with a sample for each cell that a bin covers."""

import torch
import torch.nn.functional as F
from torch import Tensor
from torchvision.ops import roi_align

from harness.networks.pixels import upload

_BOXES_AT_ONCE = 16  # Their rows of bins then stay in the processor's cache.


def pool_boxes(level: Tensor, boxes: Tensor, side: int) -> Tensor:
    """[boxes, channels, side, side] from a level [1, channels, rows, columns], for boxes on the host, in cells.

    torchvision's CPU kernel takes one thread and one channel at a time. A bin's mean is a weighted sum along one
    axis and then the other, so a CPU computes it as two matrix products.
    """
    if not level.is_cpu:
        pooled: Tensor = roi_align(
            level, upload(F.pad(boxes, (1, 0)).numpy(), level.device), side, aligned=True
        )
        return pooled
    _, channels, rows, columns = level.shape
    cells = level[0].permute(1, 2, 0).reshape(rows, -1)
    down, across = _bin_weights(boxes[:, 1::2], side, rows), _bin_weights(boxes[:, 0::2], side, columns)
    parts = [
        by_column[:, None] @ (by_row @ cells).view(-1, side, columns, channels)
        for by_row, by_column in zip(
            *(torch.split(each, _BOXES_AT_ONCE) for each in (down, across)), strict=True
        )
    ]
    return torch.cat(parts).permute(0, 3, 1, 2)


def _bin_weights(spans: Tensor, bins: int, cells: int) -> Tensor:
    """[boxes, bins, cells]: each cell's share in each bin along one axis, given the boxes' starts and ends on it."""
    start, end = (spans - 0.5)[:, :, None, None].unbind(1)
    size = (end - start) / bins
    count = size.ceil().clamp(min=1)
    sample = torch.arange(int(count.max()))
    places = start + torch.arange(bins)[:, None] * size + (sample + 0.5) * size / count
    # A sample that is more than a cell outside the map counts as zero, and so does each one of an empty box.
    share = ((sample < size) & (places >= -1) & (places <= cells)) / count
    places = places.clamp(0, cells - 1)
    lower, fraction = places.long(), places.frac()
    weights = torch.zeros(len(spans), bins, cells + 1)
    weights.scatter_add_(2, lower, share * (1 - fraction)).scatter_add_(2, lower + 1, share * fraction)
    return weights[..., :cells].contiguous()
