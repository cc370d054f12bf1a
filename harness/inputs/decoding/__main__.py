"""The decoder process: it answers requests from `harness.inputs.decoder`, and may be killed at any time."""

import errno
import time
import traceback
from collections.abc import Collection
from pathlib import Path

import av
import numpy as np
from msgspec.structs import replace

from harness.errors import CaseError, OutOfResourcesError
from harness.inputs.case import Converter
from harness.inputs.decoder import Decoded, DecoderBugError
from harness.inputs.decoding.container import ContainerReader
from harness.inputs.decoding.reader import LazyFrame, Reader
from harness.inputs.frames import Size
from harness.processes import Connection, parent_connection

_HEARTBEAT_SECONDS = 1.0
_EXHAUSTED = (errno.ENOMEM, errno.EMFILE, errno.ENFILE)


def _reader(path: Path, fps: float | None, converter: Converter) -> Reader:
    if not path.is_dir() and not _is_animation(path):
        return ContainerReader(path, converter)
    from harness.inputs.decoding import pictures  # A decoder of ordinary video starts faster without Pillow.

    return pictures.FolderReader(path, fps) if path.is_dir() else pictures.AnimationReader(path)


def _is_animation(path: Path) -> bool:
    with path.open("rb") as file:
        start = file.read(12)
    return start.startswith((b"GIF8", b"\x89PNG")) or (start[:4], start[8:]) == (b"RIFF", b"WEBP")


def _answer(
    connection: Connection,
    path: Path,
    fps: float | None,
    wanted: Collection[int],
    whole: bool,
    converter: Converter,
    scaled: Collection[tuple[int, Size]],
) -> None:
    """Send each wanted frame, then the video's description. None is a sign of life.

    Unless it is asked for the `whole` video, it stops at the last wanted frame.
    """
    reader = _reader(path, fps, converter)
    last_sent = time.monotonic()
    for number, frame in enumerate(reader.frames()):
        if number in wanted or time.monotonic() - last_sent > _HEARTBEAT_SECONDS:
            connection.send(_decoded(number, frame, scaled) if number in wanted else None)
            last_sent = time.monotonic()
        if not whole and number >= max(wanted):
            break
    connection.send(replace(reader.describe(), converter=converter))


def _decoded(number: int, frame: LazyFrame, scaled: Collection[tuple[int, Size]]) -> Decoded:
    pixels, sizes = np.ascontiguousarray(frame.pixels()), [size for each, size in scaled if each == number]
    return Decoded(number, pixels, {size: frame.scaler(size) for size in sizes} if frame.scaler else None)


def _blame(error: Exception) -> CaseError | DecoderBugError:
    """What the machine or the file causes costs one case. Anything else is a bug, and stops the run."""
    if isinstance(error, CaseError):
        return error
    if isinstance(error, MemoryError):
        return OutOfResourcesError("the decoder ran out of memory")
    if isinstance(error, OSError) and error.errno in _EXHAUSTED:
        return OutOfResourcesError(f"the decoder ran out of resources: {error.strerror}")
    if isinstance(error, OSError | av.FFmpegError):
        return CaseError(f"it cannot be read: {error.strerror}")
    return DecoderBugError("".join(traceback.format_exception(error)))


def main() -> None:
    # After freeing a block this large, glibc reuses smaller ones. Otherwise each frame is paged in anew.
    np.empty(30 << 20, np.uint8)
    with parent_connection() as connection:
        while True:
            request = connection.receive()
            try:
                _answer(connection, *request)
            except ConnectionError:
                raise
            except Exception as error:
                connection.send(_blame(error))


if __name__ == "__main__":
    main()
