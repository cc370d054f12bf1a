"""The integer arithmetic with which FFmpeg converts 4:2:0 and 4:2:2 on x86, written for any processor.

Samples enter it in eighths of an 8-bit level. Every product is floored on its own, as the vector code does.
"""

import re
from collections.abc import Callable

import av
import numpy as np
from av.video.reformatter import ColorRange
from numpy.typing import NDArray

from harness.inputs.decoding.vector_code import portable_code
from harness.inputs.frames import Pixels

Samples = NDArray[np.int32]
_Taps = list[tuple[NDArray[np.intp], Samples]]  # For each tap, every output's source index and weight.

# Each limited-range matrix in 65536ths, by its code in ITU-T H.273: V to red, U to blue, U and V to green.
_BT601 = (104597, 132201, -25675, -53279)
_MATRICES = {
    1: (117489, 138438, -13975, -34925),  # BT.709
    4: (104448, 132798, -24759, -53109),  # FCC
    7: (117579, 136230, -16907, -35559),  # SMPTE 240M
    9: (110013, 140363, -12277, -42626),  # BT.2020
}
_PLANAR = re.compile(r"yuv[aj]?(?P<sampling>42[02])p(?P<depth>[0-9]+le)?")
_AS_PLANAR = {"nv12": "yuv420p", "nv21": "yuv420p", "yuyv422": "yuv422p", "uyvy422": "yuv422p"}
_SMALLEST_SIDE = 16  # FFmpeg shortens its filter on smaller frames, and then takes other paths.
_COMB = 16  # The distance between the impulses that measure a filter. No filter is as wide.


def is_repeated(frame: av.VideoFrame) -> bool:
    """Whether FFmpeg repeats each chroma sample, as it does for ordinary 8-bit video."""
    planar = _PLANAR.fullmatch(frame.format.name)
    return planar is not None and not planar["depth"] and frame.height % (2 * _fields(frame)) == 0


def is_interpolated(frame: av.VideoFrame) -> bool:
    """Whether FFmpeg interpolates chroma with x86's own arithmetic. An odd width takes portable code."""
    return (
        _PLANAR.fullmatch(_planar_name(frame)) is not None
        and not is_repeated(frame)
        and frame.width % 2 == 0
        and frame.height % _fields(frame) == 0
        and min(frame.width, frame.height // _fields(frame)) >= _SMALLEST_SIDE
    )


def convert_repeated(frame: av.VideoFrame) -> Pixels:
    luma, blue, red = (plane << 3 for plane in _planes(frame))
    rows, fields = np.arange(frame.height), _fields(frame)
    chroma_rows = rows if len(blue) == frame.height else rows // (2 * fields) * fields + rows % fields
    return _to_rgb(frame, luma, blue[chroma_rows], red[chroma_rows])


class Interpolated:
    """Converts frames like the given one, with bicubic chroma at half the width and the full height."""

    def __init__(self, frame: av.VideoFrame, portable: Callable[[av.VideoFrame], Pixels]) -> None:
        self._portable = portable
        self._across = _measure_filter(frame, axis=1, one=1 << 14)
        self._down = _measure_filter(frame, axis=0, one=1 << 12)

    def __call__(self, frame: av.VideoFrame) -> Pixels:
        depth = frame.format.components[0].bits
        luma, *chroma = _planes(frame.reformat(format=_planar_name(frame), threads=1))
        luma = luma << 11 >> depth
        # FFmpeg adds half a level where it filters vertically, which it never does for 4:2:2.
        rounding = 4 if len(self._down) > 1 else 0
        blue, red = (self._filter(plane, depth) + rounding for plane in chroma)
        pixels = _to_rgb(frame, luma + rounding, blue, red)
        last_rows = slice(-2 * _fields(frame), None)  # FFmpeg leaves these to its portable code.
        pixels[last_rows] = self._portable(frame)[last_rows]
        return pixels

    def _filter(self, plane: Samples, depth: int) -> Samples:
        across = sum(plane[:, sources] * weights for sources, weights in self._across)
        rows = np.minimum(across >> (depth - 1), (1 << 15) - 1)
        return np.asarray(sum(rows[sources] * weights[:, None] >> 16 for sources, weights in self._down))


def _to_rgb(frame: av.VideoFrame, luma: Samples, blue: Samples, red: Samples) -> Pixels:
    """The chroma planes have the luma's height and half its width."""
    is_full = frame.color_range == ColorRange.JPEG or frame.format.name.startswith("yuvj")
    black, luma_gain, chroma_scale = (0, 65536, 224) if is_full else (16, 65536 * 255 // 219, 255)
    to_red, to_blue, blue_to_green, red_to_green = (
        int(gain * chroma_scale / 255) for gain in _MATRICES.get(frame.colorspace, _BT601)
    )

    def times(samples: Samples, zero: int, gain: int) -> NDArray[np.int16]:
        return ((samples - 8 * zero) * ((gain + 4) // 8) >> 16).astype(np.int16)

    grey = times(luma, black, luma_gain)
    green = times(blue, 128, blue_to_green) + times(red, 128, red_to_green)
    tints = times(red, 128, to_red), green, times(blue, 128, to_blue)
    pixels = np.empty((frame.height, frame.width, 3), np.uint8)
    for channel, tint in enumerate(tints):
        pixels[..., channel] = np.clip(grey + tint.repeat(2, axis=1)[:, : frame.width], 0, 255)
    return pixels


def _measure_filter(frame: av.VideoFrame, axis: int, one: int) -> _Taps:
    """FFmpeg's chroma filter along an axis, from its response to impulses. The weights sum to `one`.

    It depends on where the file says that chroma is sited, which PyAV does not tell.
    """
    width, height = (frame.width, 4 * _SMALLEST_SIDE) if axis else (_SMALLEST_SIDE, frame.height)
    layout = "yuv420p16le" if "420" in _planar_name(frame) else "yuv422p16le"
    comb, grey, responses = blank_like(frame, width, height, layout), 1 << 15, []
    chroma = np.moveaxis(_samples(comb, 1), axis, 0)
    for phase in range(_COMB):
        chroma[:] = grey
        chroma[phase::_COMB] += one
        with portable_code():  # This size and layout give the chroma that FFmpeg turns into RGB.
            filtered = comb.reformat(width // 2, height, "yuv444p16le", interpolation="BICUBIC", threads=1)
        responses.append(np.moveaxis(_planes(filtered)[1], axis, 0)[:, 0] - grey)
    table, outputs = np.array(responses), np.arange(len(responses[0]))
    nearest = outputs * len(chroma) // len(outputs)
    taps = []
    for offset in range(-_COMB // 2, _COMB // 2):
        weights = table[(nearest + offset) % _COMB, outputs]
        if weights.any():
            taps.append((np.clip(nearest + offset, 0, len(chroma) - 1), weights))
    return taps


def blank_like(frame: av.VideoFrame, width: int, height: int, layout: str) -> av.VideoFrame:
    """A frame to write on, with this one's tags. PyAV copies some of them only when it scales a frame."""
    other_size = frame.reformat(width + 4, height + 4, layout, interpolation="POINT", threads=1)
    return other_size.reformat(width, height, interpolation="POINT", threads=1)


def _fields(frame: av.VideoFrame) -> int:
    """FFmpeg converts the two fields of an interlaced frame apart."""
    return 2 if frame.interlaced_frame else 1


def _planar_name(frame: av.VideoFrame) -> str:
    return _AS_PLANAR.get(frame.format.name, frame.format.name)


def _planes(frame: av.VideoFrame) -> list[Samples]:
    return [_samples(frame, index).astype(np.int32) for index in range(3)]


def _samples(frame: av.VideoFrame, index: int) -> NDArray[np.uint8 | np.uint16]:
    """A view of one plane."""
    plane, kind = frame.planes[index], "<u2" if frame.format.components[0].bits > 8 else "u1"
    return np.frombuffer(memoryview(plane), kind).reshape(plane.height, -1)[:, : plane.width]
