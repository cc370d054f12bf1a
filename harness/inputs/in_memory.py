"""A video that a program holds as an array, a tensor or a list of pictures."""

import math
import os
from collections.abc import Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from numbers import Real
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageOps

from harness.errors import CaseError, InputError
from harness.inputs.decoding import transparency
from harness.inputs.decoding.reader import check_frame_count, check_frame_size, check_same_size
from harness.inputs.frames import Frame, Pixels, VideoInfo, make_frame
from harness.inputs.images import to_rgb

_THREADS = min(8, os.cpu_count() or 1)
_AT_ONCE = 16
_ACCEPTED = "uint8 [T, H, W, 3], floats from 0 to 1 as [T, 3, H, W] or [T, H, W, 3], a list of Pillow images, or a path"


class VideoInMemory:
    """Every frame is checked at once. Only those that a metric wants are converted, and none is changed."""

    def __init__(self, frames: Any, fps: Any) -> None:
        if isinstance(fps, bool) or not isinstance(fps, Real) or not 0 < float(fps) < math.inf:
            raise InputError(f"frames in memory need their rate as a positive number, not fps={fps!r}")
        if _is_array(frames) and len(frames.shape) != 4:
            hint = "; score_many takes a batch of videos" if len(frames.shape) == 5 else ""
            raise InputError(f"the frames have the shape {list(frames.shape)}, and must be {_ACCEPTED}{hint}")
        if not (_is_array(frames) or isinstance(frames, Sequence)):
            raise InputError(f"the frames are a {type(frames).__name__}, and must be {_ACCEPTED}")
        if not len(frames):
            raise InputError("the video has no frames")
        self._frames = frames
        try:
            check_frame_count(len(frames))
            first = _checked_size(frames[0])
            check_frame_size(*first)
            for number in range(1, len(frames)) if isinstance(frames, Sequence) else ():
                check_same_size(number, _checked_size(frames[number]), first)
            # A tensor is checked whole, so that a GPU is waited for once, unless torch would have to copy it.
            for part in [frames] if hasattr(frames, "detach") and frames.is_contiguous() else frames:
                _check_range(part)
            self.first_frame = _levels(_as_array(frames[0]))
        except CaseError as error:
            raise InputError(f"the video cannot be scored: {error}") from None
        pictures = frames if isinstance(frames, Sequence) else ()
        transparent = any(
            isinstance(each, Image.Image) and transparency.in_picture(each) for each in pictures
        )
        self.info = VideoInfo(*first, len(frames), float(fps), transparent=transparent)

    def frames(self, wanted: Collection[int]) -> Iterator[Frame]:
        """A few at a time are converted and digested side by side. Only the caller's thread touches its GPU."""
        numbers = sorted(wanted)
        with ThreadPoolExecutor(_THREADS) as threads:
            for start in range(0, len(numbers), _AT_ONCE):
                some = numbers[start : start + _AT_ONCE]
                arrays = [_as_array(self._frames[number]) if number else self.first_frame for number in some]
                yield from list(threads.map(_frame, some, arrays))


def _is_array(value: Any) -> bool:
    """NumPy's and torch's have the same few methods, so neither torch nor its types are needed here."""
    return isinstance(value, np.ndarray) or hasattr(value, "detach")


def _is_float(frame: Any) -> bool:
    return bool(frame.dtype.kind == "f" if isinstance(frame, np.ndarray) else frame.is_floating_point())


def _checked_size(frame: Any) -> tuple[int, int]:
    """The width and height of a frame that can be read in exactly one way."""
    if isinstance(frame, Image.Image):
        if frame.mode in ("F", "I"):
            raise InputError(f"a Pillow image of mode {frame.mode} has no fixed range; convert it to RGB")
        turned = frame.getexif().get(ExifTags.Base.Orientation) in (5, 6, 7, 8)
        return (frame.height, frame.width) if turned else frame.size
    if not _is_array(frame):
        raise InputError(f"a frame is a {type(frame).__name__}; the frames must be {_ACCEPTED}")
    shape, kind = list(frame.shape), str(frame.dtype).removeprefix("torch.")
    channels_last = len(shape) == 3 and shape[2] == 3 and (kind == "uint8" or _is_float(frame))
    channels_first = len(shape) == 3 and shape[0] == 3 and _is_float(frame)
    if channels_first and channels_last:
        raise InputError(f"a float frame of shape {shape} may be [3, H, W] or [H, W, 3]; give it as uint8")
    if not (channels_first or channels_last) or 0 in shape:
        raise InputError(f"a frame is {kind} {shape}; the frames must be {_ACCEPTED}")
    return (shape[2], shape[1]) if channels_first else (shape[1], shape[0])


def _check_range(frame: Any) -> None:
    if not (_is_array(frame) and _is_float(frame)):
        return
    low, high = (frame.min(), frame.max()) if isinstance(frame, np.ndarray) else frame.detach().aminmax()
    if not 0 <= float(low) <= float(high) <= 1:  # this also fails for NaN
        raise InputError(
            f"floats must lie from 0 to 1, and these run from {float(low):.9g} to {float(high):.9g}. Rescale "
            "and clamp them as you would before saving the video"
        )


def _as_array(frame: Any) -> NDArray[Any]:
    if isinstance(frame, Image.Image):
        return np.array(to_rgb(ImageOps.exif_transpose(frame)))
    if isinstance(frame, np.ndarray):
        return frame
    frame = frame.detach().cpu()
    return np.asarray((frame.float() if frame.is_floating_point() else frame).numpy())


def _frame(number: int, array: NDArray[Any]) -> Frame:
    return make_frame(number, _levels(array))


def _levels(frame: NDArray[Any]) -> Pixels:
    """A float becomes the nearest of the 256 levels."""
    if frame.dtype == np.uint8:
        return np.asarray(frame)
    rows = np.asarray(frame, np.float32).reshape(len(frame), -1)
    levels = cv2.convertScaleAbs(rows, alpha=255).reshape(frame.shape)
    return np.asarray(levels if frame.shape[2] == 3 else cv2.merge(list(levels)), np.uint8)
