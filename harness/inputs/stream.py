"""A video's frames, decoded and digested ahead of their use."""

from collections import deque
from collections.abc import Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness.inputs.decoder import Decoded, Decoder
from harness.inputs.frames import Frame, Size, VideoInfo, make_frame

_READ_AHEAD_BYTES = 128 << 20
_READ_AHEAD_FRAMES = 128


def frames_ahead(video: VideoInfo) -> int:
    """How many of the video's frames may wait between two threads."""
    return min(_READ_AHEAD_FRAMES, _READ_AHEAD_BYTES // (video.width * video.height * 3))


class MiscountedError(Exception):
    """The video decoded to other frames than its packets promised. `actual` is exact."""

    def __init__(self, actual: VideoInfo) -> None:
        self.actual = actual


class FrameStream:
    """Starts decoding when it is made. Frames that are not wanted are decoded too, but not converted."""

    def __init__(
        self, path: Path, info: VideoInfo, wanted: Collection[int], scaled: Collection[tuple[int, Size]] = ()
    ) -> None:
        """`scaled` pairs some of the wanted frames with the sizes that `Frame.at_size` will be asked for."""
        self._info = info
        self._decoder, self._reader = Decoder(), ThreadPoolExecutor(1)
        self._messages = self._decoder.ask(path, info.fps, wanted, True, info.converter, scaled)
        depth = min(len(wanted), frames_ahead(info))
        self._ahead = deque(self._reader.submit(self._read) for _ in range(depth + 1))

    def __iter__(self) -> Iterator[Frame]:
        while isinstance(message := self._ahead.popleft().result(), Frame):
            self._ahead.append(self._reader.submit(self._read))
            yield message
        if message != self._info:
            assert message is not None
            raise MiscountedError(message)

    def close(self) -> None:
        self._reader.shutdown(wait=False, cancel_futures=True)
        self._decoder.interrupt()  # frees the reading thread
        self._reader.shutdown()
        self._decoder.release()

    def _read(self) -> Frame | VideoInfo | None:
        message = next(self._messages, None)
        if not isinstance(message, Decoded):
            return message
        return make_frame(
            message.number, message.pixels, None if message.scaled is None else message.scaled.__getitem__
        )
