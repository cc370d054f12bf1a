"""All-pairs correlation of two feature maps, and the windows that the flow networks read from it."""

import itertools
from collections.abc import Callable, Iterator

import torch
import torch.nn.functional as F
from torch import Tensor

from harness.networks.kernels.linear import Linear

STRIDE = 8  # frame pixels per feature pixel, in all three networks

# A CPU keeps a volume in pieces, which fit into memory that other tensors have freed where one block would not.
_CPU_PIECE_BYTES = 16 << 20
_TILE = (20, 36)  # The rows and columns of source pixels that share one product, where nothing is stored.
_NEAREST, _ZERO_PADDING = 1, 0

# From the top left corners [pixels, 2] of patches and the offsets [cells, 2] within one, to values [pixels, cells].
_Reader = Callable[[Tensor, Tensor], Tensor]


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
    part that the windows reach, which is faster and keeps nothing in memory.
    """

    def __init__(self, source: Tensor, target: Tensor, levels: int, radius: int, stored: bool = True) -> None:
        self._positions, self._radius = pixel_positions(source), radius
        steps = torch.arange(2 * radius + 2, dtype=torch.float32, device=source.device)
        self._patch = torch.cartesian_prod(steps, steps)  # x varies slowest, as the networks were trained
        self._levels = []
        make_level = _stored_level if stored or not source.is_cpu else _computed_level
        source, target = _channels_last(source.float() / source.shape[1] ** 0.5), target.float()
        for level in range(levels):
            if level:  # pooling is linear, so pooling the target equals pooling the far larger volume
                target = F.avg_pool2d(target, 2)
            with torch.autocast(source.device.type, enabled=False):
                self._levels.append(make_level(source, _channels_last(target)))

    def __call__(self, flow: Tensor) -> Tensor:
        """Bilinear windows around where [B, 2, H, W] `flow` points: [B, levels * window cells, H, W]."""
        batch, _, height, width = flow.shape
        centres = (self._positions + flow.permute(0, 2, 3, 1)).reshape(-1, 2)
        side = 2 * self._radius + 2
        windows = centres.new_empty(len(centres), len(self._levels), side - 1, side - 1)
        for level, read in enumerate(self._levels):
            # A window's cells all lie equally far between whole cells, so it is a blend of one patch of those.
            scaled = centres / 2**level
            whole = scaled.floor()
            with torch.autocast(flow.device.type, enabled=False):
                patches = read(whole - self._radius, self._patch)
            across, down = (scaled - whole).T.contiguous()[..., None]
            columns = patches[:, :-side].lerp(patches[:, side:], across).view(-1, side - 1, side)
            torch.lerp(columns[..., :-1], columns[..., 1:], down[..., None], out=windows[:, level])
        return windows.view(batch, height, width, -1).permute(0, 3, 1, 2)


def _channels_last(maps: Tensor) -> Tensor:
    return maps.permute(0, 2, 3, 1).contiguous()


def _stored_level(source: Tensor, target: Tensor) -> _Reader:
    """Compute the whole volume of two channels-last maps now."""
    _, height, width, _ = target.shape
    source, keys = source.flatten(1, 2), target.flatten(1, 2)
    if source.is_cpu:
        pixels = max(1, _CPU_PIECE_BYTES // (4 * height * width))
        pieces = [
            product(some)
            for item, product in zip(source, map(Linear, keys), strict=True)
            for some in torch.split(item, pixels)
        ]
    else:
        pieces = [source @ keys.mT]
    volumes = [piece.view(-1, 1, height, width) for piece in pieces]

    def read(corners: Tensor, patch: Tensor) -> Tensor:
        grids = torch.split(_grid(corners, patch, height, width), list(map(len, volumes)))
        return _join(list(map(_sample, volumes, grids)))

    return read


def _computed_level(source: Tensor, target: Tensor) -> _Reader:
    """At each reading, multiply each tile of the source by just the box of the target that it points at."""
    _, height, width, _ = target.shape
    # A coarse level has small boxes, so its tiles can be larger.
    rows, columns = (side * max(1, source.shape[2] // width // 2) for side in _TILE)

    def read(corners: Tensor, patch: Tensor) -> Tensor:
        reach = int(patch.max()) + 1
        corners = corners.view(*source.shape[:3], 2)
        inside = corners.nan_to_num().clamp(min=0).minimum(corners.new_tensor([width - 1, height - 1])).int()
        patches = corners.new_empty(*source.shape[:3], len(patch))
        for tile in _tiles(source.shape, rows, columns):
            (left, top), (right, bottom) = (end.tolist() for end in inside[tile].flatten(0, 1).aminmax(dim=0))
            left, top = max(left - 1, 0), max(top - 1, 0)  # A box of one cell would be read from everywhere.
            box = target[tile[0], top : bottom + reach, left : right + reach]
            volume = (source[tile].flatten(0, 1) @ box.flatten(0, 1).T).view(-1, 1, *box.shape[:2])
            grid = _grid(corners[tile].flatten(0, 1) - corners.new_tensor([left, top]), patch, *box.shape[:2])
            patches[tile] = _sample(volume, grid).view_as(patches[tile])
        return patches.flatten(0, 2)

    return read


def _tiles(shape: torch.Size, rows: int, columns: int) -> Iterator[tuple[int, slice, slice]]:
    batch, height, width, _ = shape
    for item, top, left in itertools.product(range(batch), range(0, height, rows), range(0, width, columns)):
        yield item, slice(top, top + rows), slice(left, left + columns)


def _grid(corners: Tensor, patch: Tensor, height: int, width: int) -> Tensor:
    """The cells of each corner's patch, as [pixels, 1, cells, 2] on grid_sample's [-1, 1]."""
    # Along an axis of one cell, every finite value reads that cell.
    scale = torch.stack([patch.new_full((), 2 / max(side - 1, 1)) for side in (width, height)])
    # Complex addition broadcasts the (x, y) pairs far faster than a last axis of two does.
    starts, offsets = torch.view_as_complex(corners * scale), torch.view_as_complex(patch * scale - 1)
    return torch.view_as_real(starts[:, None, None] + offsets)


def _join(parts: list[Tensor]) -> Tensor:
    return parts[0] if len(parts) == 1 else torch.cat(parts)


def _sample(volume: Tensor, grid: Tensor) -> Tensor:
    # F.grid_sample would go to cuDNN on CUDA, which can refuse a batch this large.
    return torch.grid_sampler_2d(volume, grid, _NEAREST, _ZERO_PADDING, align_corners=True).flatten(1)
