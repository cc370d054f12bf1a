"""Animated GIF and WebP, and folders of numbered frames, through Pillow."""

import statistics
from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps, ImageSequence

from harness.errors import CaseError
from harness.inputs.decoding.reader import LazyPixels, check_frame_count, check_frame_size, check_same_size
from harness.inputs.discover import frame_files
from harness.inputs.frames import Pixels, VideoInfo
from harness.inputs.images import open_image, to_rgb

_TICK_MS = {"GIF": 10, "WEBP": 1}  # the unit in which each format stores durations
_SHORTEST_MS, _DEFAULT_MS = 10, 100  # players show a frame of 10 ms or less for 100 ms


def is_animation(path: Path) -> bool:
    with path.open("rb") as file:
        start = file.read(12)
    return start.startswith(b"GIF8") or start[8:] == b"WEBP"


class AnimationReader:
    def __init__(self, path: Path) -> None:
        self._path = path
        with open_image(path) as image:
            check_frame_size(*image.size)
            durations = []
            for picture in ImageSequence.Iterator(image):
                check_frame_size(*picture.size)
                picture.load()
                duration = picture.info.get("duration", 0)
                durations.append(duration if duration > _SHORTEST_MS else _DEFAULT_MS)
                check_frame_count(len(durations))
            if image.format == "GIF":
                _check_gif_trailer(path)
            self._repeats = repeats_of(durations, _TICK_MS[str(image.format)])
            count = sum(self._repeats)
            check_frame_count(count)
            self._info = VideoInfo(*image.size, count, 1000 * count / sum(durations))

    def describe(self) -> VideoInfo:
        return self._info

    def frames(self) -> Iterator[LazyPixels]:
        with open_image(self._path) as image:
            for number, repeats in enumerate(self._repeats):
                image.seek(number)
                check_same_size(number, image.size, (self._info.width, self._info.height))
                yield from [cache(partial(_pixels, image))] * repeats


def repeats_of(durations: list[float], tick: int) -> list[int]:
    """How many equal frames each stored frame stands for: encoders merge repeats into one longer frame.

    The period is the longest that divides every duration, allowing for each one's rounding to a tick.
    """
    shortest = statistics.fmean(each for each in durations if each <= min(durations) + tick)
    parts = 1
    while True:
        period = shortest / parts
        repeats = [max(1, round(each / period)) for each in durations]
        errors = (abs(each - n * period) / max(1, n / 2) for each, n in zip(durations, repeats, strict=True))
        if max(errors) <= tick or period <= _SHORTEST_MS:
            return repeats
        parts += 1


def _check_gif_trailer(path: Path) -> None:
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - 64))
        if not file.read().rstrip(b"\0\r\n").endswith(b"\0;"):
            raise CaseError("it is truncated: the GIF has no end marker")


class FolderReader:
    def __init__(self, folder: Path, fps: float | None) -> None:
        if fps is None:
            raise CaseError("a folder of frames needs a rate: the case's fps field, or --fps")
        self._files = frame_files(folder)
        height, width, _ = self._read(self._files[0]).shape
        self._info = VideoInfo(width, height, len(self._files), fps)

    def describe(self) -> VideoInfo:
        return self._info

    def frames(self) -> Iterator[LazyPixels]:
        for number, path in enumerate(self._files):
            pixels = self._read(path)  # even if it is not wanted: a damaged frame fails the case
            check_same_size(number, (pixels.shape[1], pixels.shape[0]), (self._info.width, self._info.height))
            yield pixels.view

    @staticmethod
    def _read(path: Path) -> Pixels:
        with open_image(path) as image:
            check_frame_size(*image.size)
            return _pixels(ImageOps.exif_transpose(image))


def _pixels(image: Image.Image) -> Pixels:
    return np.array(to_rgb(image))
