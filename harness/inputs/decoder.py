"""Decode in another process, so that a hang or a crash costs one case."""

import os
import subprocess
from collections import deque
from collections.abc import Collection, Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Self

from harness.errors import CaseError
from harness.inputs import limits
from harness.inputs.frames import Frame, Pixels, VideoInfo
from harness.processes import describe_exit, start_child

_READ_AHEAD_BYTES = 32 << 20
_READ_AHEAD_FRAMES = 16
_SPARES = 2

_Child = tuple[subprocess.Popen[bytes], Connection]
_spare: list[_Child] = []  # idle processes for the next decoders; they end when this process does
os.register_at_fork(after_in_child=_spare.clear)


class MiscountedError(Exception):
    """The video decoded to other frames than its packets promised. `actual` is exact."""

    def __init__(self, actual: VideoInfo) -> None:
        self.actual = actual


class Decoder:
    def __init__(self) -> None:
        self._child: _Child | None = None
        self._idle = True

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        if self._child and self._idle and not failure and len(_spare) < _SPARES:
            _spare.append(self._child)
            self._child = None
        self.close()

    def close(self) -> None:
        if self._child:
            (process, connection), self._child = self._child, None
            process.kill()
            process.wait()
            connection.close()

    def probe(self, path: Path, fps: float | None = None, whole: bool = False) -> tuple[VideoInfo, Pixels]:
        """The description and the first frame. `whole` decodes every frame, to find any damage."""
        frame, info = self._ask(path, fps, {0}, whole)
        assert isinstance(frame, Frame) and isinstance(info, VideoInfo)
        return info, frame.pixels

    def frames(self, path: Path, info: VideoInfo, wanted: Collection[int]) -> Generator[Frame, None, None]:
        """The wanted frames, decoded ahead of their use. All the others are decoded too, but not converted."""
        depth = min(_READ_AHEAD_FRAMES, 1 + _READ_AHEAD_BYTES // (info.width * info.height * 3))
        messages = self._ask(path, info.fps, wanted, whole=True)
        with ThreadPoolExecutor(1) as reader:
            ahead = deque(reader.submit(next, messages, None) for _ in range(depth))
            message = None
            try:
                while isinstance(message := ahead.popleft().result(), Frame):
                    ahead.append(reader.submit(next, messages, None))
                    yield message
            finally:
                if not isinstance(message, VideoInfo) and (child := self._child):
                    child[0].kill()  # abandoned midway; this also frees the reading thread
                    reader.shutdown(cancel_futures=True)
                    self.close()
        assert message is not None
        if message != info:
            raise MiscountedError(message)

    def _ask(
        self, path: Path, fps: float | None, wanted: Collection[int], whole: bool
    ) -> Iterator[Frame | VideoInfo]:
        with suppress(IndexError):
            self._child = self._child or _spare.pop()
        if self._child is None or self._child[0].poll() is not None:
            self.close()
            self._child = start_child("harness.inputs.decoding")
        process, connection = self._child
        message = None
        try:
            self._idle = False
            connection.send((path.absolute(), fps, wanted, whole))
            while not isinstance(message, VideoInfo):
                if not connection.poll(limits.DECODER_SILENCE_SECONDS):
                    self.close()
                    raise CaseError(
                        f"the decoder hung for {limits.DECODER_SILENCE_SECONDS:g} s and was stopped"
                    )
                message = connection.recv()
                self._idle = isinstance(message, VideoInfo | CaseError)
                if isinstance(message, CaseError):
                    raise message
                if message is not None:
                    yield message
        except (EOFError, OSError):
            self.close()
            raise CaseError(f"the decoder crashed ({describe_exit(process.returncode)})") from None
