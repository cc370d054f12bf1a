"""Cut a video into clips as WorldAtlas does, with or without its lossy round trip."""

from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from harness.errors import CaseError
from harness.inputs.frames import Frame, VideoInfo, make_frame


def clip_ranges(frame_count: int, fps: float, seconds: float) -> list[range]:
    """Consecutive clips. If frames remain, one more ends at the last frame and overlaps its neighbour."""
    length = min(max(round(seconds * fps), 1), frame_count)
    starts = sorted({*range(0, frame_count - length + 1, length), frame_count - length})
    return [range(start, start + length) for start in starts]


class RoundTrip:
    """One clip through OpenCV's writer and back. The writer trims odd sides."""

    def __init__(self, path: Path, codec: str, clip: VideoInfo) -> None:
        self._path, self._clip = path, clip
        size = (clip.width, clip.height)
        self._writer = cv2.VideoWriter(
            str(path), cv2.CAP_FFMPEG, cv2.VideoWriter.fourcc(*codec), clip.fps, size
        )
        if not self._writer.isOpened():
            raise CaseError(f"OpenCV cannot write {codec} at {size[0]}x{size[1]} and {clip.fps:g} fps")

    def add(self, frame: Frame) -> None:
        self._writer.write(cv2.cvtColor(frame.pixels, cv2.COLOR_RGB2BGR))

    def read(self) -> tuple[VideoInfo, Iterator[Frame]]:
        self._writer.release()
        capture = cv2.VideoCapture(str(self._path), cv2.CAP_FFMPEG)
        width, height, fps = map(
            capture.get, (cv2.CAP_PROP_FRAME_WIDTH, cv2.CAP_PROP_FRAME_HEIGHT, cv2.CAP_PROP_FPS)
        )
        if not capture.isOpened():
            raise self._incomplete()
        return VideoInfo(int(width), int(height), self._clip.frame_count, fps), self._frames(capture)

    def _frames(self, capture: cv2.VideoCapture) -> Iterator[Frame]:
        for number in range(self._clip.frame_count):
            found, pixels = capture.read()
            if not found:
                raise self._incomplete()
            yield make_frame(number, np.asarray(cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB), np.uint8))
        capture.release()
        self._path.unlink()

    def _incomplete(self) -> CaseError:
        return CaseError("a re-encoded clip came back incomplete; is the temporary folder's disk full?")
