"""Turn a decoded frame into 8-bit RGB, with the same result on every processor.

The standard pixels are those that OpenCV gives on x86, where most published scores were made. FFmpeg's own
result depends on the processor, so it is used only where it is seen to equal the reference conversion.
"""

from collections.abc import Callable
from random import Random

import av
import numpy as np
from av.video.reformatter import Interpolation, VideoReformatter

from harness.errors import CaseError
from harness.inputs.case import Converter
from harness.inputs.decoding import x86_colour
from harness.inputs.decoding.vector_code import portable_code
from harness.inputs.frames import Pixels

Conversion = Callable[[av.VideoFrame], Pixels]
_Kind = tuple[str, int, int, int, int, bool]

_vector_code_agrees: dict[_Kind, bool] = {}  # A process checks each kind of frame once.


class ColourConverter:
    """Converts the frames of one video."""

    def __init__(self, converter: Converter) -> None:
        self._converter = converter
        self._conversions: dict[_Kind, Conversion] = {}

    def __call__(self, frame: av.VideoFrame) -> Pixels:
        kind = _kind_of(frame)
        try:
            if kind not in self._conversions:
                self._conversions[kind] = self._choose(frame)
            return self._conversions[kind](frame)
        except MemoryError:
            raise
        except av.FFmpegError as error:
            raise CaseError(
                f"its colours ({frame.format.name}, matrix {frame.colorspace}) cannot be converted to RGB: "
                f"{error.strerror}"
            ) from None

    def _choose(self, frame: av.VideoFrame) -> Conversion:
        if self._converter == "portable":
            return _portable_conversion()
        kind = _kind_of(frame)
        if kind not in _vector_code_agrees:
            _vector_code_agrees[kind] = _agrees_on_noise(frame)
        if _vector_code_agrees[kind]:
            return _ffmpeg_conversion(x86_colour.is_interpolated(frame))
        return _reference(frame)


def _kind_of(frame: av.VideoFrame) -> _Kind:
    tags = frame.colorspace, frame.color_range, frame.interlaced_frame
    return frame.format.name, frame.width, frame.height, *tags


def _agrees_on_noise(frame: av.VideoFrame) -> bool:
    """Whether FFmpeg's own conversion gives the reference's pixels on a small frame like this one."""
    try:
        noise = noise_like(frame, *(min(side, 64 + side % 16) for side in (frame.width, frame.height)))
    except av.FFmpegError:  # FFmpeg reads some formats that it cannot write, such as those with a palette.
        return False
    return np.array_equal(
        _ffmpeg_conversion(x86_colour.is_interpolated(noise))(noise), _reference(noise)(noise)
    )


def _reference(frame: av.VideoFrame) -> Conversion:
    """The conversion that defines the pixels of frames like this one. It runs no processor's own code."""
    if x86_colour.is_repeated(frame):
        return x86_colour.convert_repeated
    if x86_colour.is_interpolated(frame):
        return x86_colour.Interpolated(frame, _portable_conversion())
    return _portable_conversion()


def _ffmpeg_conversion(through_bgr: bool = False) -> Conversion:
    """OpenCV asks for BGR, for which FFmpeg interpolates colours with other code than for RGB."""
    reformatter, layout = VideoReformatter(), "bgr24" if through_bgr else "rgb24"

    def convert(frame: av.VideoFrame) -> Pixels:
        converted = reformatter.reformat(frame, format=layout, interpolation=Interpolation.BICUBIC, threads=1)
        pixels = converted.to_ndarray().astype(np.uint8, copy=False)
        if through_bgr:
            import cv2  # A decoder of ordinary video starts faster without it.

            cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB, dst=pixels)
        return pixels

    return convert


def _portable_conversion() -> Conversion:
    return portable_code()(_ffmpeg_conversion())


def noise_like(frame: av.VideoFrame, width: int, height: int) -> av.VideoFrame:
    """A frame of seeded noise with this frame's format and tags."""
    noise = x86_colour.blank_like(frame, width, height, frame.format.name)
    bits = frame.format.components[0].bits
    kind, levels = (np.uint16, 1 << bits) if 8 < bits < 16 else (np.uint8, 256)
    random = Random(0)  # NumPy's generators take longer to import than a small video takes to decode.
    for plane in noise.planes:
        samples = np.frombuffer(memoryview(plane), kind)
        samples[:] = np.bitwise_and(np.frombuffer(random.randbytes(samples.nbytes), kind), levels - 1)
    return noise
