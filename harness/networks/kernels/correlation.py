"""All-pairs correlation of two feature maps, and the windows that the flow networks read from it."""

from collections.abc import Callable
from functools import partial

import torch
import torch.nn.functional as F
from torch import Tensor

from harness.networks.kernels.linear import Linear

STRIDE = 8  # frame pixels per feature pixel, in all three networks

# A CPU keeps a volume in pieces, which fit into memory that other tensors have freed where one block would not.
_CPU_PIECE_BYTES = 16 << 20
_BAND_ROWS = 4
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
    """For each source pixel, its similarity to every target pixel at `levels` scales. Always float32.

    A network that reads it only a few times passes `stored=False`. A CPU then computes, at each reading, just the
    target rows that the windows reach, which is faster and keeps nothing in memory.
    """

    def __init__(self, source: Tensor, target: Tensor, levels: int, radius: int, stored: bool = True) -> None:
        self._positions = pixel_positions(source)
        steps = torch.arange(-radius, radius + 1, dtype=torch.float32, device=source.device)
        window = torch.cartesian_prod(steps, steps)  # x varies slowest, as the networks were trained
        self._levels: list[Callable[[Tensor], Tensor]] = []
        source, target = (source.float() / source.shape[1] ** 0.5).permute(0, 2, 3, 1), target.float()
        for level in range(levels):
            if level:  # pooling is linear, so pooling the target equals pooling the far larger volume
                target = F.avg_pool2d(target, 2)
            maps = source.contiguous(), target.permute(0, 2, 3, 1).contiguous()
            kept = stored or source.device.type != "cpu"
            self._levels.append(_stored_level(*maps, window) if kept else partial(_read_bands, *maps, window))

    def __call__(self, flow: Tensor) -> Tensor:
        """Bilinear windows around where [B, 2, H, W] `flow` points: [B, levels * window cells, H, W]."""
        batch, _, height, width = flow.shape
        centres = (self._positions + flow.permute(0, 2, 3, 1)).reshape(-1, 2)
        windows = [read(centres / 2**level) for level, read in enumerate(self._levels)]
        return torch.cat(windows, dim=1).view(batch, height, width, -1).permute(0, 3, 1, 2)


def _stored_level(source: Tensor, target: Tensor, window: Tensor) -> Callable[[Tensor], Tensor]:
    """From channels-last maps, the function that reads windows [pixels, cells] at centres [pixels, 2]."""
    _, height, width, _ = target.shape
    source, keys = source.flatten(1, 2), target.flatten(1, 2)
    with torch.autocast(source.device.type, enabled=False):
        if source.device.type == "cpu":
            pixels = max(1, _CPU_PIECE_BYTES // (4 * height * width))
            pieces = [
                product(some)
                for item, product in zip(source, map(Linear, keys), strict=True)
                for some in torch.split(item, pixels)
            ]
        else:
            pieces = [source @ keys.mT]
    volumes = [piece.view(-1, 1, height, width) for piece in pieces]
    sizes, to_grid = list(map(len, volumes)), _grid_maker(window, height, width)

    def read(centres: Tensor) -> Tensor:
        parts = list(map(_sample, volumes, torch.split(to_grid(centres), sizes)))
        return parts[0] if len(parts) == 1 else torch.cat(parts)

    return read


def _read_bands(source: Tensor, target: Tensor, window: Tensor, centres: Tensor) -> Tensor:
    """The same windows, from the band of target rows that each few source rows point at."""
    _, height, width, _ = target.shape
    radius, windows = int(window.max()), []
    for item, keys, places in zip(source, target, centres.view(*source.shape[:3], 2), strict=True):
        for rows, some in zip(torch.split(item, _BAND_ROWS), torch.split(places, _BAND_ROWS), strict=True):
            lowest, highest = some[..., 1].nan_to_num().clamp(0, height - 1).aminmax()
            top, bottom = max(int(lowest) - radius - 1, 0), min(int(highest) + radius + 2, height)
            with torch.autocast("cpu", enabled=False):
                volume = rows.flatten(0, 1) @ keys[top:bottom].flatten(0, 1).T
            grid = _grid_maker(window, bottom - top, width)(some.flatten(0, 1) - some.new_tensor([0, top]))
            windows.append(_sample(volume.view(-1, 1, bottom - top, width), grid))
    return torch.cat(windows)


def _grid_maker(window: Tensor, height: int, width: int) -> Callable[[Tensor], Tensor]:
    """A function from centres [pixels, 2] to their windows [pixels, 1, cells, 2] on grid_sample's [-1, 1]."""
    # Along an axis of one cell, every finite value reads that cell.
    scale = torch.stack([window.new_full((), 2 / max(side - 1, 1)) for side in (width, height)])
    offsets = torch.view_as_complex(window * scale - 1)
    # Complex addition broadcasts the (x, y) pairs far faster than a last axis of two does.
    return lambda centres: torch.view_as_real(torch.view_as_complex(centres * scale)[:, None, None] + offsets)


def _sample(volume: Tensor, grid: Tensor) -> Tensor:
    # F.grid_sample would go to cuDNN on CUDA, which can refuse a batch this large.
    return torch.grid_sampler_2d(volume, grid, _BILINEAR, _ZERO_PADDING, align_corners=True).flatten(1)
