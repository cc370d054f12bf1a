"""Measure how much the picture changes, so that a report can tell a frozen video from a steady one."""

from typing import Any

from numpy.typing import NDArray

from harness.inputs.frames import Pixels

_SAMPLES = 128  # pixels that are read along each side
_PATCHES = 32  # along each side. A patch's mean hides a codec's noise, and still shows a small moving object.


class PictureChange:
    """`largest` is the most that any patch has differed from the first frame's, in 8-bit levels."""

    def __init__(self) -> None:
        self.largest = 0
        self._first: NDArray[Any] | None = None

    def add(self, pixels: Pixels) -> None:
        import cv2  # A fully cached run need not wait for OpenCV.

        samples = cv2.resize(pixels, (_SAMPLES, _SAMPLES), interpolation=cv2.INTER_NEAREST)
        patches = cv2.resize(samples, (_PATCHES, _PATCHES), interpolation=cv2.INTER_AREA)
        if self._first is None:
            self._first = patches
        self.largest = max(self.largest, int(cv2.norm(patches, self._first, cv2.NORM_INF)))
