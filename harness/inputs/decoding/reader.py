"""What every kind of video offers, and the limits that they share."""

from collections.abc import Callable, Iterator
from typing import NamedTuple, Protocol

from harness.errors import CaseError
from harness.inputs.frames import Pixels, Scaler, VideoInfo
from harness.inputs.limits import MAX_ASPECT_RATIO, MAX_FRAME_PIXELS, MAX_FRAMES, MAX_SIDE


class LazyFrame(NamedTuple):
    """A frame that is converted to RGB only if one of these is called before the next frame is taken."""

    pixels: Callable[[], Pixels]
    scaler: Scaler | None = None


class Reader(Protocol):
    def describe(self) -> VideoInfo:
        """An estimate once `frames` has begun; exact once it has run to its end."""

    def frames(self) -> Iterator[LazyFrame]:
        """Each frame in the order of display."""


def check_frame_size(width: int, height: int) -> None:
    if max(width, height) > MAX_SIDE or width * height > MAX_FRAME_PIXELS:
        raise CaseError(
            f"its frames are {width}x{height}; the limit is {MAX_SIDE} a side and {MAX_FRAME_PIXELS:,} pixels"
        )
    if max(width, height) > MAX_ASPECT_RATIO * min(width, height):
        raise CaseError(f"its frames are {width}x{height}; the aspect ratio limit is {MAX_ASPECT_RATIO}:1")


def check_frame_count(count: int) -> None:
    if count > MAX_FRAMES:
        raise CaseError(f"it has more than the limit of {MAX_FRAMES:,} frames")


def check_same_size(number: int, size: tuple[int, int], first: tuple[int, int]) -> None:
    if size != first:
        raise CaseError(
            f"the frame size changes from {first[0]}x{first[1]} to {size[0]}x{size[1]} at frame {number}"
        )
