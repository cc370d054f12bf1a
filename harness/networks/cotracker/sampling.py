"""Read CoTracker's features around points, at several scales."""

import torch
import torch.nn.functional as F
from torch import Tensor

RADIUS, LEVELS = 3, 4
NEIGHBOURS = (2 * RADIUS + 1) ** 2


def pyramid_of(features: Tensor) -> list[Tensor]:
    """Features [T, H, W, C], and the same at half, a quarter and an eighth of their size."""
    pyramid = [features]
    for _ in range(LEVELS - 1):
        pyramid.append(F.avg_pool2d(pyramid[-1].permute(0, 3, 1, 2), 2).permute(0, 2, 3, 1).contiguous())
    return pyramid


def neighbourhoods(maps: Tensor, frames: Tensor, places: Tensor) -> Tensor:
    """The 7x7 vectors around `places` [..., 2] in those `frames` of [T, H, W, C]: [..., 49, C], column by column.

    The 49 bilinear samples share their weights, so they are blended from one 8x8 patch.
    """
    _, height, width, channels = maps.shape
    corner = places.floor()
    offsets = torch.arange(-RADIUS, RADIUS + 2, device=maps.device)
    x, y = (corner.long()[..., axis, None] + offsets for axis in (0, 1))
    rows = frames[..., None] * height + y.clamp(0, height - 1)
    patch = F.embedding(
        rows[..., None, :] * width + x.clamp(0, width - 1)[..., None], maps.view(-1, channels)
    )
    across, down = (places - corner)[..., None, None, None].unbind(-4)
    patch = torch.lerp(patch[..., :-1, :, :], patch[..., 1:, :, :], across)
    return torch.lerp(patch[..., :-1, :], patch[..., 1:, :], down).flatten(-3, -2)
