"""Animated GIF, WebP and PNG, and folders of numbered frames, through Pillow."""

from collections.abc import Iterator
from functools import cache, partial
from itertools import islice
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps, ImageSequence

from harness.errors import CaseError
from harness.inputs.decoding import damage, transparency
from harness.inputs.decoding.delays import timing_of
from harness.inputs.decoding.reader import LazyFrame, check_frame_count, check_frame_size, check_same_size
from harness.inputs.discover import frame_files
from harness.inputs.frames import Pixels, VideoInfo
from harness.inputs.images import open_image, to_rgb

_TICK_MS = {"GIF": 10, "WEBP": 1, "PNG": 1}  # The unit to which each format's encoders round delays.


class AnimationReader:
    def __init__(self, path: Path) -> None:
        self._path = path
        delays: list[float] = []
        transparent = False
        with open_image(path) as image:
            size = image.size
            for picture in _pictures(image):
                check_frame_size(*picture.size)
                check_same_size(len(delays), picture.size, size)
                picture.load()
                delays.append(round(picture.info.get("duration", 0), 6))
                check_frame_count(len(delays))
                transparent = transparent or transparency.in_picture(picture)
            if image.format == "GIF":
                damage.check_gif_trailer(path)
            elif len(delays) + bool(image.info.get("default_image")) < getattr(image, "n_frames", 1):
                raise CaseError(f"it is truncated after {len(delays)} frames")
            self._repeats, fps, timestamps = timing_of(delays, _TICK_MS[str(image.format)])
        check_frame_count(count := sum(self._repeats))
        self._info = VideoInfo(
            *size, count, fps, timestamps, transparent=transparent, single_picture=len(delays) == 1
        )

    def describe(self) -> VideoInfo:
        return self._info

    def frames(self) -> Iterator[LazyFrame]:
        with open_image(self._path) as image:
            for picture, repeats in zip(_pictures(image), self._repeats, strict=False):
                yield from [LazyFrame(cache(partial(_pixels, picture)))] * repeats


def _pictures(image: Image.Image) -> Iterator[Image.Image]:
    """An animated PNG may begin with a picture for viewers that cannot play it, which is no frame."""
    check_frame_size(*image.size)
    return islice(ImageSequence.Iterator(image), bool(image.info.get("default_image")), None)


class FolderReader:
    def __init__(self, folder: Path, fps: float | None) -> None:
        if fps is None:
            raise CaseError("a folder of frames needs a rate: the case's fps field, or --fps")
        self._files, self._fps, self._transparent = frame_files(folder), fps, False
        height, width, _ = self._read(self._files[0]).shape
        self._size = width, height

    def describe(self) -> VideoInfo:
        return VideoInfo(*self._size, len(self._files), self._fps, transparent=self._transparent)

    def frames(self) -> Iterator[LazyFrame]:
        for number, path in enumerate(self._files):
            pixels = self._read(path)  # A damaged frame fails the case, even if it is not wanted.
            check_same_size(number, (pixels.shape[1], pixels.shape[0]), self._size)
            yield LazyFrame(pixels.view)

    def _read(self, path: Path) -> Pixels:
        with open_image(path) as image:
            check_frame_size(*image.size)
            self._transparent = self._transparent or transparency.in_picture(image)
            return _pixels(ImageOps.exif_transpose(image))


def _pixels(image: Image.Image) -> Pixels:
    return np.array(to_rgb(image))
