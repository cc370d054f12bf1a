"""Measure how much the picture changes, so that a report can tell a frozen video from a steady one."""

from harness.inputs.frames import Frame, Pixels


class PictureChange:
    """`largest` is the most that any patch has differed from the first frame's, in 8-bit levels."""

    def __init__(self) -> None:
        self.largest = 0
        self._first: Pixels | None = None

    def add(self, frame: Frame) -> None:
        import cv2  # A fully cached run need not wait for OpenCV.

        if self._first is None:
            self._first = frame.patches
        self.largest = max(self.largest, int(cv2.norm(frame.patches, self._first, cv2.NORM_INF)))
