"""VBench-Long's round trip of a clip through libx264, with the same pixels on every machine.

The original's writer leaves everything at its default, so its pixels depend on the processor and on the number of
cores. Three settings remove that: a fixed number of threads, x264's portable arithmetic, and FFmpeg's exact rounding.
"""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from fractions import Fraction
from functools import cache

import av
import numpy as np
from av.video.reformatter import Interpolation, VideoReformatter

from harness.errors import CaseError, UnavailableError
from harness.inputs.clips import frames_of, with_even_sides
from harness.inputs.frames import Frame, VideoInfo, make_frame
from harness.protocol.clips import X264

_EXACT_BILINEAR = Interpolation.BILINEAR | Interpolation.ACCURATE_RND | Interpolation.BITEXACT
_SIGNATURE = re.compile(rb"x264 - core (\d+)")  # x264 writes this into every stream.


class X264RoundTrip:
    """The encoded clip stays in memory. An odd side loses its last row or column, as in OpenCV's writer."""

    def __init__(self, settings: X264, clip: VideoInfo) -> None:
        if "libx264" not in av.codecs_available:
            raise UnavailableError("this PyAV has no libx264 to encode clips with; install PyAV's own wheel")
        self._clip, self._file, self._reformatter = with_even_sides(clip), io.BytesIO(), VideoReformatter()
        self._container = av.open(self._file, "w", "mp4")
        options = {
            "preset": settings.preset,
            "crf": str(settings.crf),
            "x264-params": f"threads={settings.slices}:sliced-threads=1:cpu-independent=1",
        }
        rate = Fraction(clip.fps).limit_denominator(1001)
        self._stream = self._container.add_stream("libx264", rate, options)
        self._stream.width, self._stream.height = self._clip.width, self._clip.height
        self._stream.pix_fmt = "yuv420p"

    def add(self, frame: Frame) -> None:
        pixels = np.ascontiguousarray(frame.pixels[: self._clip.height, : self._clip.width])
        with self._blaming_the_clip():
            picture = self._reformatter.reformat(
                av.VideoFrame.from_ndarray(pixels, "rgb24"),
                format="yuv420p",
                interpolation=_EXACT_BILINEAR,
                threads=1,
            )
            self._container.mux(self._stream.encode(picture))

    def read(self) -> tuple[VideoInfo, Iterator[Frame]]:
        with self._blaming_the_clip(), self._container:
            self._container.mux(self._stream.encode())
        self._file.seek(0)
        return self._clip, frames_of(av.open(self._file, "r", "mp4"), self._clip.converter)

    def core(self) -> int:
        """After `read`, the version of x264 that wrote the clip."""
        return int(_SIGNATURE.findall(self._file.getvalue())[0])

    @contextmanager
    def _blaming_the_clip(self) -> Iterator[None]:
        try:
            yield
        except MemoryError:
            raise
        except av.FFmpegError as error:
            clip = self._clip
            raise CaseError(
                f"libx264 cannot encode {clip.width}x{clip.height} at {clip.fps:g} fps: {error.strerror}"
            ) from None


@cache
def installed_core(settings: X264) -> int:
    """The version of this process's x264."""
    trip = X264RoundTrip(settings, VideoInfo(16, 16, 1, 1))
    trip.add(make_frame(0, np.zeros((16, 16, 3), np.uint8)))
    trip.read()
    return trip.core()
