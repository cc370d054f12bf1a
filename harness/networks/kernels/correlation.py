"""All-pairs correlation of two feature maps, and the windows that the flow networks read from it."""

import itertools
import math
from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor

from harness.networks.kernels.linear import Linear

STRIDE = 8  # frame pixels per feature pixel, in all three networks

# A CPU keeps a volume in pieces, which fit into memory that other tensors have freed where one block would not.
_CPU_PIECE_BYTES = 16 << 20
_TILE = 8  # Where nothing is stored, a square of source pixels with this side shares one product.
_TILES_AT_ONCE = 52
_FEW_MOVED = 0.3  # Up to this share of the patches, reading them by their indices beats sampling all of them.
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
        self._levels: list[_Reader] = []
        make_level = _StoredLevel if stored or not source.is_cpu else _ComputedLevel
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
            patches = read(whole - self._radius, self._patch)
            across, down = (scaled - whole).T.contiguous()[..., None]
            columns = patches[:, :-side].lerp(patches[:, side:], across).view(-1, side - 1, side)
            torch.lerp(columns[..., :-1], columns[..., 1:], down[..., None], out=windows[:, level])
        return windows.view(batch, height, width, -1).permute(0, 3, 1, 2)


def _channels_last(maps: Tensor) -> Tensor:
    return maps.permute(0, 2, 3, 1).contiguous()


class _StoredLevel:
    """The whole volume of two channels-last maps, computed once.

    As a flow converges, ever fewer patches move by a whole cell. A CPU keeps the others from the last reading.
    """

    def __init__(self, source: Tensor, target: Tensor) -> None:
        _, self._height, self._width, _ = target.shape
        source, keys = source.flatten(1, 2), target.flatten(1, 2)
        if source.is_cpu:
            pixels = max(1, _CPU_PIECE_BYTES // (4 * keys.shape[1]))
            pieces = [
                product(some)
                for item, product in zip(source, map(Linear, keys), strict=True)
                for some in torch.split(item, pixels)
            ]
        else:
            pieces = [source @ keys.mT]
        self._volumes = [piece.view(-1, 1, self._height, self._width) for piece in pieces]
        self._sizes = list(map(len, self._volumes))
        self._corners: Tensor | None = None

    def __call__(self, corners: Tensor, patch: Tensor) -> Tensor:
        moved = None if self._corners is None else (corners != self._corners).any(1).nonzero()[:, 0]
        if moved is None or len(moved) > _FEW_MOVED * len(corners):
            grids = torch.split(_grid(corners, patch, self._height, self._width), self._sizes)
            parts = list(map(_sample, self._volumes, grids))
            self._patches = parts[0] if len(parts) == 1 else torch.cat(parts)
        elif len(moved):
            self._patches.index_copy_(
                0, moved, self._read_some(moved, corners[moved], math.isqrt(len(patch)))
            )
        self._corners = corners if corners.is_cpu else None
        return self._patches

    def _read_some(self, pixels: Tensor, corners: Tensor, side: int) -> Tensor:
        """What `_sample` gives for these pixels, which are in order."""
        places = corners.mT[:, None] + torch.arange(side)[:, None]  # [x or y, side, pixels]
        last = places.new_tensor([self._width - 1, self._height - 1]).view(2, 1, 1)
        nearest = places.nan_to_num().clamp_(min=0).clamp_(max=last)
        (x, y), (x_outside, y_outside) = nearest.long(), (nearest != places) & (last > 0)
        starts = torch.tensor([0, *itertools.accumulate(self._sizes[:-1])])
        piece = torch.bucketize(pixels, starts, right=True) - 1
        cells = x[:, None] + (y + (pixels - starts[piece]) * self._height) * self._width
        groups = cells.flatten(0, 1).split(piece.bincount(minlength=len(starts)).tolist(), dim=1)
        values = torch.cat(list(map(torch.take, self._volumes, groups)), dim=1)
        return values.masked_fill_((x_outside[:, None] | y_outside).flatten(0, 1), 0).T


class _ComputedLevel:
    """At each reading, multiplies each tile of the source by just the box of the target that it points at."""

    def __init__(self, source: Tensor, target: Tensor) -> None:
        batch, height, width, _ = source.shape
        # A tile over the edge repeats the last pixels.
        y, x = (
            torch.arange(-(-side // _TILE) * _TILE).clamp_(max=side - 1).view(-1, _TILE)
            for side in (height, width)
        )
        tiles = (y[:, None, :, None] * width + x[:, None]).view(-1, _TILE**2)
        self._groups = [
            (pixels + item * height * width, source[item].flatten(0, 1)[pixels], target[item])
            for item in range(batch)
            for pixels in torch.split(tiles, _TILES_AT_ONCE)
        ]

    def __call__(self, corners: Tensor, patch: Tensor) -> Tensor:
        patches = corners.new_empty(len(corners), len(patch))
        with torch.autocast("cpu", enabled=False):
            for pixels, tiles, target in self._groups:
                patches.index_copy_(0, pixels.flatten(), self._read(tiles, target, corners[pixels], patch))
        return patches

    @staticmethod
    def _read(tiles: Tensor, target: Tensor, corners: Tensor, patch: Tensor) -> Tensor:
        """The boxes have one size and lie inside the target, so whatever is outside a box is outside the target."""
        size = corners.new_tensor(target.shape[1::-1])
        lowest, highest = corners.nan_to_num().clamp_(min=0).clamp_(max=size - 1).aminmax(dim=1)
        box = ((highest - lowest).amax(0) + patch[-1] + 1).clamp_(max=size)
        origins, (width, height) = lowest.clamp_(max=size - box), box.int().tolist()
        left, top = origins.long().T[..., None, None]
        cells = (top + torch.arange(height)[:, None]) * target.shape[1] + left + torch.arange(width)
        boxes = target.flatten(0, 1).index_select(0, cells.flatten()).view(len(tiles), height * width, -1)
        grid = _grid((corners - origins[:, None]).flatten(0, 1), patch, height, width)
        return _sample((tiles @ boxes.mT).view(-1, 1, height, width), grid)


def _grid(corners: Tensor, patch: Tensor, height: int, width: int) -> Tensor:
    """The cells of each corner's patch, as [pixels, 1, cells, 2] on grid_sample's [-1, 1]."""
    # Along an axis of one cell, every finite value reads that cell.
    scale = torch.stack([patch.new_full((), 2 / max(side - 1, 1)) for side in (width, height)])
    # Complex addition broadcasts the (x, y) pairs far faster than a last axis of two does.
    starts, offsets = torch.view_as_complex(corners * scale), torch.view_as_complex(patch * scale - 1)
    return torch.view_as_real(starts[:, None, None] + offsets)


def _sample(volume: Tensor, grid: Tensor) -> Tensor:
    # F.grid_sample would go to cuDNN on CUDA, which can refuse a batch this large.
    return torch.grid_sampler_2d(volume, grid, _NEAREST, _ZERO_PADDING, align_corners=True).flatten(1)
