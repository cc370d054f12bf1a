"""A frame's style, as the Gram matrices of a network's first layers."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from torch import Tensor

from harness.engine.signal import Batch, NetworkSignal, Tools, Window
from harness.networks.pillow_resize import Filter, pillow_resize
from harness.signals.frames import on_device

_BYTES_PER_PIXEL = 1900  # The peak for each pixel of the network's input, as measured at 832x480.


@dataclass(frozen=True)
class GramMatrices(NetworkSignal[Sequence[Tensor]]):
    """One [C, C] matrix for each layer, after Pillow's bilinear resize of the frame to `size`."""

    size: tuple[int, int]  # width, height
    batch = Batch(cpu=1, cuda=4)

    def input_pixels(self, width: int, height: int) -> float:
        return self.size[0] * self.size[1]

    def compute(self, windows: Sequence[Window], tools: Tools) -> Iterable[Sequence[Tensor]]:
        width, height = self.size
        tools.require_memory(_BYTES_PER_PIXEL * width * height, f"the style of a frame at {width}x{height}")
        pictures = pillow_resize(
            on_device([frame for (frame,) in windows], tools), self.size, Filter.BILINEAR
        )
        return zip(*tools.model.grams(pictures.permute(0, 3, 1, 2) / 255), strict=True)
