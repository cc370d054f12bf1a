"""All-pairs correlation of two feature maps, and the windows that the flow networks read from it."""

import torch
import torch.nn.functional as F
from torch import Tensor

from harness.networks.kernels.linear import uses_onednn

STRIDE = 8  # frame pixels per feature pixel, in all three networks

_ONEDNN_MAX_BYTES = 2**31  # larger volumes take the originals' route, clear of any 32-bit offset
_BILINEAR = _ZERO_PADDING = 0


def volume_bytes(height: int, width: int, levels: int) -> int:
    """The size of one `Correlation` for one pair of padded frames."""
    rows, columns = height // STRIDE, width // STRIDE
    return 4 * rows * columns * sum((rows >> level) * (columns >> level) for level in range(levels))


def smallest_side(levels: int, cells: int) -> int:
    """The frame side that leaves `cells` cells on the coarsest level."""
    return STRIDE * cells << (levels - 1)


def pixel_positions(like: Tensor) -> Tensor:
    """The (x, y) of each pixel of a [..., H, W] tensor, as float32 [H, W, 2]."""
    y, x = (torch.arange(side, dtype=torch.float32, device=like.device) for side in like.shape[-2:])
    return torch.stack(torch.meshgrid(x, y, indexing="xy"), dim=-1)


class Correlation:
    """For each source pixel, its similarity to every target pixel at `levels` scales. Always float32."""

    def __init__(self, source: Tensor, target: Tensor, levels: int, radius: int) -> None:
        self._positions = pixel_positions(source)
        steps = torch.arange(-radius, radius + 1, dtype=torch.float32, device=source.device)
        window = torch.cartesian_prod(steps, steps)  # x varies slowest, as the networks were trained
        self._levels = []
        source, target = source.float() / source.shape[1] ** 0.5, target.float()
        for level in range(levels):
            if level:  # pooling is linear, so pooling the target equals pooling the far larger volume
                target = F.avg_pool2d(target, 2)
            # To grid_sample's [-1, 1]. Along an axis of one cell, every finite value reads that cell.
            scale = torch.stack([steps.new_full((), 2 / max(side - 1, 1)) for side in target.shape[:1:-1]])
            self._levels.append((_volume(source, target), scale / 2**level, (window * scale - 1).flatten()))

    def __call__(self, flow: Tensor) -> Tensor:
        """Bilinear windows around where [B, 2, H, W] `flow` points: [B, levels * window cells, H, W]."""
        batch, _, height, width = flow.shape
        centres = (self._positions + flow.permute(0, 2, 3, 1)).reshape(-1, 2)
        windows = []
        for volume, scale, offsets in self._levels:
            # Complex addition broadcasts the (x, y) pairs far faster than a last axis of two does.
            grid = torch.view_as_complex(centres * scale)[:, None] + torch.view_as_complex(
                offsets.view(-1, 2)
            )
            # F.grid_sample would go to cuDNN on CUDA, which can refuse a batch this large.
            samples = torch.grid_sampler_2d(
                volume, torch.view_as_real(grid)[:, None], _BILINEAR, _ZERO_PADDING, align_corners=True
            )
            windows.append(samples.view(batch, height, width, -1))
        return torch.cat(windows, dim=3).permute(0, 3, 1, 2)


def _volume(source: Tensor, target: Tensor) -> Tensor:
    """Dot products, as [batch * source pixels, 1, target height, target width]."""
    keys = target.flatten(2)
    size = 4 * source[0, 0].numel() * keys.shape[2]
    if uses_onednn(source) and len(source) == 1 and size < _ONEDNN_MAX_BYTES:
        # As a 1x1 convolution the product goes to oneDNN, which is faster than MKL on AMD processors.
        source = source.contiguous(memory_format=torch.channels_last)
        products = F.conv2d(source, keys[0].T[:, :, None, None]).permute(0, 2, 3, 1)
    else:
        with torch.autocast(source.device.type, enabled=False):
            products = source.flatten(2).mT @ keys
    return products.reshape(-1, 1, *target.shape[2:])
