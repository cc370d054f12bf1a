"""What decoding gives."""

import hashlib
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from harness.files import Record
from harness.inputs.case import Converter

Pixels = NDArray[np.uint8]  # height, width, RGB
Mask = NDArray[np.bool_]
Size = tuple[int, int]  # width, height
Scaler = Callable[[Size], Pixels]

_SAMPLES = 128  # pixels that are read along each side, for a frame's patches
_PATCHES = 32  # along each side. A patch's mean hides a codec's noise, and still shows a small moving object.
_TRANSPARENT = "the video has transparent pixels, and the colours hidden under them were scored"
_SINGLE_PICTURE = "the file holds a single picture, which was scored as a frozen clip"


class VideoInfo(Record, frozen=True):
    """As displayed, after any rotation."""

    width: int
    height: int
    frame_count: int
    fps: float
    timestamps: list[float] | None = None  # seconds from the first frame, if the rate varies
    converter: Converter = "standard"
    transparent: bool = False  # Some pixel is not opaque.
    single_picture: bool = False  # The file holds one picture, which every frame repeats.

    def details(self) -> dict[str, Any]:
        """What every row says of its video."""
        notes = [
            *([_TRANSPARENT] if self.transparent else []),
            *([_SINGLE_PICTURE] if self.single_picture else []),
        ]
        return {
            "width": self.width,
            "height": self.height,
            "frame_count": self.frame_count,
            "fps": self.fps,
            "variable_frame_rate": self.timestamps is not None,
        } | ({"note": "; ".join(notes)} if notes else {})

    def time_of(self, index: int) -> float:
        return self.timestamps[index] if self.timestamps else index / self.fps


class Frame(NamedTuple):
    number: int
    pixels: Pixels
    digest: bytes
    patches: Pixels  # This tiny picture shows whether anything moves.
    scaler: Scaler | None = None  # This gives FFmpeg's scaling of the frame, if FFmpeg decoded it.

    def at_size(self, size: Size) -> "Frame":
        """The frame as its decoder scales it. Pillow's bilinear filter scales one that FFmpeg did not decode."""
        if self.scaler:
            return make_frame(self.number, self.scaler(size), self.scaler)
        from PIL import Image

        resized = Image.fromarray(self.pixels).resize(size, Image.Resampling.BILINEAR)
        return make_frame(self.number, np.array(resized))


def make_frame(number: int, pixels: Pixels, scaler: Scaler | None = None) -> Frame:
    """This is the work that each frame needs once. Readers of video do it on a thread of their own."""
    import cv2  # A fully cached run need not wait for OpenCV.

    pixels = np.ascontiguousarray(pixels)
    digest = hashlib.sha256(repr(pixels.shape).encode())
    digest.update(pixels.data)
    samples = cv2.resize(pixels, (_SAMPLES, _SAMPLES), interpolation=cv2.INTER_NEAREST)
    patches = cv2.resize(samples, (_PATCHES, _PATCHES), interpolation=cv2.INTER_AREA)
    return Frame(number, pixels, digest.digest(), np.asarray(patches, np.uint8), scaler)
