"""What decoding gives."""

import hashlib
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from harness.files import Record
from harness.inputs.case import Converter

Pixels = NDArray[np.uint8]  # height, width, RGB
Mask = NDArray[np.bool_]


class VideoInfo(Record, frozen=True):
    """As displayed, after any rotation."""

    width: int
    height: int
    frame_count: int
    fps: float
    timestamps: list[float] | None = None  # seconds from the first frame, if the rate varies
    converter: Converter = "standard"

    def details(self) -> dict[str, Any]:
        """What every row says of its video."""
        return {
            "width": self.width,
            "height": self.height,
            "frame_count": self.frame_count,
            "fps": self.fps,
            "variable_frame_rate": self.timestamps is not None,
        }

    def time_of(self, index: int) -> float:
        return self.timestamps[index] if self.timestamps else index / self.fps


class Frame(NamedTuple):
    number: int
    pixels: Pixels
    digest: bytes


def make_frame(number: int, pixels: Pixels) -> Frame:
    pixels = np.ascontiguousarray(pixels)
    digest = hashlib.sha256(repr(pixels.shape).encode())
    digest.update(pixels.data)
    return Frame(number, pixels, digest.digest())
