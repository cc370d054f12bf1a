"""Cut a video into clips, and pass them through WorldAtlas's lossy round trip. VBench-Long's is in `x264.py`."""

from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Protocol

import av
import cv2
from av.container import InputContainer
from msgspec.structs import replace

from harness.errors import CaseError, UnavailableError
from harness.inputs.case import Converter
from harness.inputs.decoding import vector_code
from harness.inputs.decoding.colour import ColourConverter
from harness.inputs.decoding.damage import mp4_boxes
from harness.inputs.decoding.scaling import scaled
from harness.inputs.frames import Frame, VideoInfo, make_frame
from harness.inputs.stream import frames_ahead


def clip_ranges(frame_count: int, fps: float, seconds: float) -> list[range]:
    """Consecutive clips. If frames remain, one more ends at the last frame and overlaps its neighbour."""
    length = min(max(round(seconds * fps), 1), frame_count)
    starts = sorted({*range(0, frame_count - length + 1, length), frame_count - length})
    return [range(start, start + length) for start in starts]


def with_even_sides(clip: VideoInfo) -> VideoInfo:
    return replace(clip, width=clip.width // 2 * 2, height=clip.height // 2 * 2)


def frames_of(container: InputContainer, converter: Converter) -> Iterator[Frame]:
    """Decode a clip that this process has written, and close it."""
    to_rgb = ColourConverter(converter)
    with container:
        stream = container.streams.video[0]
        stream.codec_context.thread_count = 1
        for number, frame in enumerate(vector_code.decode(container, stream)):
            yield make_frame(number, to_rgb(frame), partial(scaled, frame, converter=converter))


class Trip(Protocol):
    """A clip on its way through an encoder and back."""

    def add(self, frame: Frame) -> None: ...

    def read(self) -> tuple[VideoInfo, Iterator[Frame]]:
        """After the last frame, the clip as it decodes."""


class RoundTrip:
    """One clip through OpenCV's writer and back. The writer trims odd sides, and reports no failed write."""

    def __init__(self, path: Path, codec: str, clip: VideoInfo) -> None:
        self._path, self._clip = path, clip
        size = (clip.width, clip.height)
        self._writer = cv2.VideoWriter(
            str(path), cv2.CAP_FFMPEG, cv2.VideoWriter.fourcc(*codec), clip.fps, size
        )
        if not self._writer.isOpened():
            try:
                path.write_bytes(bytes(1 << 16))
                path.unlink()
            except OSError as error:
                raise self._unwritable(error.strerror) from None
            raise CaseError(f"OpenCV cannot write {codec} at {size[0]}x{size[1]} and {clip.fps:g} fps")

    def add(self, frame: Frame) -> None:
        self._writer.write(cv2.cvtColor(frame.pixels, cv2.COLOR_RGB2BGR))

    def read(self) -> tuple[VideoInfo, Iterator[Frame]]:
        """The frames that OpenCV reads on x86, on any processor."""
        self._writer.release()
        try:
            # FFmpeg writes nothing more after a failed write, and the index comes last.
            is_whole = (b"moov", self._path.stat().st_size) in mp4_boxes(self._path)
        except OSError as error:
            raise self._unwritable(error.strerror) from None
        if not is_whole:
            raise self._unwritable("a clip was cut short, so its disk is probably full")
        with self._open() as container:
            if not container.streams.video or container.streams.video[0].frames != self._clip.frame_count:
                raise CaseError(f"OpenCV's writer loses frames at {self._clip.fps:g} fps")
            stream = container.streams.video[0]
            size, fps = (stream.width, stream.height), float(stream.average_rate or 0)
        return VideoInfo(*size, self._clip.frame_count, fps), self._frames()

    def _frames(self) -> Iterator[Frame]:
        yield from frames_of(self._open(), self._clip.converter)
        self._path.unlink()

    def _open(self) -> InputContainer:
        return av.open(str(self._path), "r", "mp4")

    def _unwritable(self, cause: str | None) -> UnavailableError:
        return UnavailableError(
            f"clips cannot be written in the temporary folder {self._path.parent}: {cause}. "
            "Free some space there, or set TMPDIR to another folder"
        )


class RoundTripOnThread:
    """The round trip that `begin` makes, on a thread of its own, which reads the clip back after its last frame."""

    def __init__(self, begin: Callable[[], Trip], clip: VideoInfo) -> None:
        self._thread, self._clip, self._depth = ThreadPoolExecutor(1), clip, frames_ahead(clip)
        self._trip = self._thread.submit(begin)
        self._writes: deque[Future[None]] = deque()
        self._reads: deque[Future[Frame | None]] = deque()

    def add(self, frame: Frame) -> None:
        self._writes.append(self._thread.submit(lambda: self._trip.result().add(frame)))
        if len(self._writes) > self._depth:
            self._writes.popleft().result()
        if frame.number == self._clip.frame_count - 1:
            self._opened = self._thread.submit(lambda: self._trip.result().read())
            for _ in range(min(self._depth, self._clip.frame_count) + 1):
                self._read_one()

    def read(self) -> tuple[VideoInfo, Iterator[Frame]]:
        for write in self._writes:
            write.result()
        return self._opened.result()[0], self._frames()

    def close(self) -> None:
        self._thread.shutdown(cancel_futures=True)

    def _frames(self) -> Iterator[Frame]:
        while frame := self._reads.popleft().result():
            self._read_one()
            yield frame

    def _read_one(self) -> None:
        self._reads.append(self._thread.submit(lambda: next(self._opened.result()[1], None)))
