"""How a source image was resized and cropped into a video's first frame.

The arithmetic is in float64 and in WorldAtlas's order, because several rules flip at rounding boundaries.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from PIL import Image

from harness.errors import CaseError
from harness.inputs.limits import MAX_IMAGE_PIXELS

Size = tuple[int, int]  # width, height
Box = tuple[int, int, int, int]  # left, top, right, bottom
Region = tuple[float, float, float, float]


@dataclass(frozen=True)
class Geometry:
    """Cut `source_crop`, stretch it (or its fractional `window`) to `resized`, then cut `crop`."""

    source_size: Size
    output_size: Size
    resized: Size
    source_crop: Box | None = None
    window: Region | None = None
    crop: Box | None = None

    def apply(self, image: Image.Image, resample: Image.Resampling) -> Image.Image:
        return image.crop(self.source_crop).resize(self.resized, resample, self.window).crop(self.crop)

    def visible_region(self) -> Region:
        """The part of the source, in its pixels, that fills the output."""
        left, top, right, bottom = self.window or self.source_crop or (0, 0, *self.source_size)
        crop = self.crop or (0, 0, *self.resized)
        x, y = (right - left) / self.resized[0], (bottom - top) / self.resized[1]
        return left + crop[0] * x, top + crop[1] * y, left + crop[2] * x, top + crop[3] * y


def _centred(source: Size, output: Size, resized: Size, offset: Callable[[float], int]) -> Geometry:
    if resized[0] < output[0] or resized[1] < output[1]:
        raise CaseError(f"conditioning_geometry: the resized image {resized} is smaller than {output}")
    left, top = offset((resized[0] - output[0]) / 2), offset((resized[1] - output[1]) / 2)
    return Geometry(source, output, resized, crop=(left, top, left + output[0], top + output[1]))


def _covering(source: Size, output: Size, rounding: Callable[[float], int]) -> Size:
    scale = max(output[0] / source[0], output[1] / source[1])
    return rounding(source[0] * scale), rounding(source[1] * scale)


def _ceil_round(source: Size, output: Size) -> Geometry:
    width, height = _covering(source, output, math.ceil)
    return _centred(source, output, (max(width, output[0]), max(height, output[1])), round)


def _ceil_floor(source: Size, output: Size) -> Geometry:
    return _centred(source, output, _covering(source, output, math.ceil), math.floor)


def _trunc_floor(source: Size, output: Size) -> Geometry:
    (w, h), (tw, th) = source, output
    resized = (int(w * th / h), th) if w / h > tw / th else (tw, int(h * tw / w))
    return _centred(source, output, resized, math.floor)


def _pil_fit(source: Size, output: Size) -> Geometry:
    """The window that `ImageOps.fit` resamples."""
    (w, h), ratio = source, output[0] / output[1]
    width, height = (w, h) if w / h == ratio else (ratio * h, h) if w / h > ratio else (w, w / ratio)
    left, top = (w - width) * 0.5, (h - height) * 0.5
    return Geometry(source, output, output, window=(left, top, left + width, top + height))


def _even_trim(source: Size, output: Size) -> Geometry:
    trimmed = (source[0] // 2 * 2, source[1] // 2 * 2)
    return replace(_ceil_floor(trimmed, output), source_size=source, source_crop=(0, 0, *trimmed))


def _source_crop(source: Size, output: Size) -> Geometry:
    (w, h), (tw, th) = source, output
    cw, ch = (w, int(w * th / tw)) if h / w > th / tw else (int(h * tw / th), h)
    box = (round((w - cw) / 2), round((h - ch) / 2), round((w + cw) / 2), round((h + ch) / 2))
    return Geometry(source, output, output, source_crop=box)


def _source_crop_32(source: Size, output: Size) -> Geometry:
    (w, h), (tw, th) = source, output
    ratio = (32 * round(th / 32)) / (32 * round(tw / 32))
    cw, ch = (w, int(w * ratio)) if h / w > ratio else (int(h / ratio), h)
    left, top = round((w - cw) / 2), round((h - ch) / 2)
    return Geometry(source, output, output, source_crop=(left, top, left + cw, top + ch))


# The modes that follow from the two sizes alone.
COMPUTED_MODES: dict[str, Callable[[Size, Size], Geometry]] = {
    "resize": lambda source, output: Geometry(source, output, output),
    "resize_center_crop": lambda s, o: _centred(s, o, _covering(s, o, round), round),
    "resize_center_crop_floor": lambda s, o: _centred(s, o, _covering(s, o, round), math.floor),
    "resize_center_crop_ceil": _ceil_round,
    "ceil_floor": _ceil_floor,
    "resize_center_crop_ceil_floor": _ceil_floor,
    "resize_center_crop_trunc_floor": _trunc_floor,
    "pil_fit": _pil_fit,
    "even_trim_ceil_floor": _even_trim,
    "source_crop_resize": _source_crop,
    "source_crop_th_tw_resize": _source_crop_32,
}
RECORDED_MODES = ("ffmpeg_runtime_crop", "ffmpeg_yuv420p_scale_crop")
_EVIDENCE_ALIASES = {"resize": "resized_size", "crop": "crop_box"}


def parse_geometry(declared: Mapping[str, Any] | None) -> Geometry:
    """Check a case's `conditioning_geometry`."""
    if not declared:
        raise CaseError("the case has no conditioning_geometry; `harness bind` finds it")
    try:
        geometry = _parse(declared)
    except ZeroDivisionError:
        raise CaseError("conditioning_geometry: the sizes are too small for this type") from None
    except ValueError as error:
        raise CaseError(f"conditioning_geometry: {error}") from None
    return geometry


def _parse(declared: Mapping[str, Any]) -> Geometry:
    mode, evidence = declared.get("type"), declared.get("evidence")
    source, output = (
        _size(declared.get("source_size"), "source_size"),
        _size(declared.get("output_size"), "output_size"),
    )
    if not evidence:
        raise ValueError("evidence must not be empty")
    orientation = evidence.get("exif_orientation") if isinstance(evidence, dict) else None
    if (declared.get("exif_orientation") if orientation is None else orientation) not in (None, 1):
        raise ValueError("exif_orientation must be 1; save the source and its masks upright")
    if mode in RECORDED_MODES:
        crop = _integers(_recorded(declared, "crop"), "crop", 4)
        resized = _size(_recorded(declared, "resize"), "resize")
        geometry = Geometry(source, output, resized, crop=(crop[0], crop[1], crop[2], crop[3]))
        if (crop[2] - crop[0], crop[3] - crop[1]) != output:
            raise ValueError(f"crop {list(crop)} is not the size of output_size {list(output)}")
    elif isinstance(mode, str) and mode in COMPUTED_MODES:
        geometry = COMPUTED_MODES[mode](source, output)
        _cross_check(declared, mode, geometry)
    else:
        raise ValueError(
            f"unknown type {mode!r}; the types are {', '.join([*COMPUTED_MODES, *RECORDED_MODES])}"
        )
    _size(list(geometry.resized), "the resized image")
    for box, size in ((geometry.source_crop, source), (geometry.crop, geometry.resized)):
        if box and not (0 <= box[0] < box[2] <= size[0] and 0 <= box[1] < box[3] <= size[1]):
            raise ValueError(f"the crop {list(box)} does not lie inside {list(size)}")
    return geometry


def _cross_check(declared: Mapping[str, Any], mode: str, geometry: Geometry) -> None:
    computed: dict[str, Any] = {}
    if mode == "even_trim_ceil_floor" and geometry.source_crop:
        computed = {
            "even_trim_size": geometry.source_crop[2:],
            "even_trim_box": geometry.source_crop,
            "resize": geometry.resized,
            "crop": geometry.crop,
        }
    elif mode.startswith("source_crop"):
        computed = {"crop": geometry.source_crop}
    for name, value in computed.items():
        recorded = _recorded(declared, name)
        if recorded is not None and _integers(recorded, name, len(value)) != value:
            raise ValueError(f"{name} is recorded as {recorded}, but {mode} gives {list(value)}")


def _recorded(declared: Mapping[str, Any], name: str) -> Any:
    places = (
        (declared, name),
        (declared.get("layout"), name),
        (declared.get("evidence"), _EVIDENCE_ALIASES.get(name, name)),
        (declared.get("evidence"), name),
    )
    values = (place.get(key) for place, key in places if isinstance(place, Mapping))
    return next((value for value in values if value is not None), None)


def _integers(value: Any, name: str, count: int) -> tuple[int, ...]:
    if not isinstance(value, list | tuple) or len(value) != count or any(type(n) is not int for n in value):
        raise ValueError(f"{name} must be {count} integers, not {value!r}")
    return tuple(value)


def _size(value: Any, name: str) -> Size:
    width, height = _integers(value, name, 2)
    if min(width, height) < 1 or width * height > MAX_IMAGE_PIXELS:
        raise ValueError(f"{name} {value} must be positive and within {MAX_IMAGE_PIXELS:,} pixels")
    return width, height
