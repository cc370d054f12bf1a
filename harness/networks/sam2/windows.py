"""Hiera's attention windows as an order of tokens, so that no block has to pad or rearrange a map."""

from typing import NamedTuple

import torch
from torch import Tensor


class Group(NamedTuple):
    """Consecutive windows of one shape. Those at the right and bottom edges can be cut short."""

    windows: int
    height: int
    width: int

    @property
    def tokens(self) -> int:
        return self.windows * self.height * self.width

    def halved(self) -> "Group":
        return Group(self.windows, self.height // 2, self.width // 2)

    def pieces(self, tokens: int) -> list["Group"]:
        """The same windows, in groups of at most `tokens` tokens where one window allows that."""
        step = max(1, tokens // (self.height * self.width))
        return [
            self._replace(windows=min(step, self.windows - first)) for first in range(0, self.windows, step)
        ]


class Windows:
    """Square maps of `side` tokens [images, tokens, width], listed by window, with equal windows together."""

    def __init__(self, side: int, size: int, device: torch.device) -> None:
        self.side, self.size = side, size
        whole = side - side % size
        spans = [span for span in (slice(0, whole), slice(whole, side)) if span.start < span.stop]
        raster = torch.arange(side * side, device=device).view(side, side)
        self.groups: list[Group] = []
        order = []
        for rows in spans:
            for columns in spans:
                region = raster[rows, columns]
                height, width = (min(size, length) for length in region.shape)
                self.groups.append(Group(region.numel() // (height * width), height, width))
                order.append(region.unfold(0, height, height).unfold(1, width, width).flatten())
        self._order = torch.cat(order)
        self._inverse = self._order.argsort()

    def halved(self) -> "Windows":
        return Windows(self.side // 2, self.size // 2, self._order.device)

    def from_raster(self, tokens: Tensor) -> Tensor:
        return tokens.index_select(1, self._order)

    def to_raster(self, tokens: Tensor) -> Tensor:
        return tokens.index_select(1, self._inverse)
