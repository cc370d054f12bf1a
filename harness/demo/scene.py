"""A textured object over a textured backdrop, drawn at any size and time."""

import io
import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache

import av
import cv2
import numpy as np
from numpy.typing import NDArray

from harness.inputs.frames import Mask, Pixels

SOURCE_SIZE = (1280, 720)
_DIAGONAL = math.hypot(*SOURCE_SIZE)
_Vector = tuple[float, float]


@dataclass(frozen=True)
class Scene:
    """Velocities are as seen in the frame, in frame diagonals per second."""

    name: str
    seed: int
    object_velocity: _Vector = (0.0, 0.0)
    backdrop_velocity: _Vector = (0.0, 0.0)
    start: _Vector = (0.4, 0.5)  # the object's centre, as shares of the width and height
    radius: float = 0.1  # in frame diagonals
    cut_at: float | None = None  # from this second on, another backdrop and no object
    seconds: float = 1.0

    def source(self) -> tuple[Pixels, Mask]:
        return self.draw(0.0)

    def frames(self, size: tuple[int, int], fps: float) -> Iterator[Pixels]:
        for number in range(round(self.seconds * fps) + 1):
            yield np.asarray(
                cv2.resize(self.draw(number / fps)[0], size, interpolation=cv2.INTER_AREA), np.uint8
            )

    def draw(self, time: float) -> tuple[Pixels, Mask]:
        if self.cut_at is not None and time >= self.cut_at:
            return texture(self.seed + 1000, (60, 110, 45)), np.zeros(SOURCE_SIZE[::-1], bool)
        backdrop_shift = np.multiply(self.backdrop_velocity, _DIAGONAL * time)
        centre = np.multiply(self.start, SOURCE_SIZE) + np.multiply(self.object_velocity, _DIAGONAL * time)
        backdrop = _shifted(texture(self.seed, (90, 130, 150)), backdrop_shift)
        surface = _shifted(texture(self.seed + 500, (215, 85, 50)), centre)
        y, x = np.ogrid[: SOURCE_SIZE[1], : SOURCE_SIZE[0]]
        mask = (x - centre[0]) ** 2 + (y - centre[1]) ** 2 <= (self.radius * _DIAGONAL) ** 2
        return np.where(mask[..., None], surface, backdrop), mask


@lru_cache(maxsize=4)
def texture(seed: int, colour: tuple[int, int, int], size: tuple[int, int] = SOURCE_SIZE) -> Pixels:
    """Clouds and pebbles: detail at every scale, so that flow and feature matching have something to hold."""
    random = np.random.RandomState(seed)  # this generator's stream never changes between NumPy versions
    image = np.full((size[1], size[0], 3), colour, np.float32)
    for cells, strength in ((5, 22), (16, 12), (50, 9), (160, 6)):
        noise = random.randn(cells * 9 // 16 + 1, cells, 1) + 0.35 * random.randn(
            cells * 9 // 16 + 1, cells, 3
        )
        image += strength * cv2.resize(noise.astype(np.float32), size, interpolation=cv2.INTER_CUBIC)
    pixels = image.clip(0, 255).astype(np.uint8)
    for _ in range(size[0] * size[1] // 2000):
        x, y, width, height, angle = (
            int(random.randint(*each)) for each in ((size[0],), (size[1],), (4, 16), (3, 9), (180,))
        )
        shade = (pixels[y, x] * random.choice([0.6, 1.35])).clip(0, 255).tolist()
        cv2.ellipse(pixels, (x, y), (width, height), angle, 0, 360, shade, cv2.FILLED, cv2.LINE_AA)
    return pixels


def _shifted(image: Pixels, shift: NDArray[np.float64]) -> Pixels:
    matrix = np.array([[1, 0, shift[0]], [0, 1, shift[1]]], float)
    return np.asarray(cv2.warpAffine(image, matrix, SOURCE_SIZE, borderMode=cv2.BORDER_REFLECT), np.uint8)


def encode_video(frames: Iterable[Pixels], fps: float) -> bytes:
    """H.264 in MP4. One thread, so that the same frames give the same bytes."""
    file = io.BytesIO()
    with av.open(file, "w", format="mp4") as container:
        stream = container.add_stream(
            "libx264", Fraction(fps).limit_denominator(1001), {"crf": "16", "threads": "1"}
        )
        for number, pixels in enumerate(frames):
            if not number:
                stream.height, stream.width, _ = pixels.shape
            container.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, "rgb24")))
        container.mux(stream.encode())
    return file.getvalue()
