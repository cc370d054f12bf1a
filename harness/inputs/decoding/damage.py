"""Damage that FFmpeg does not report, and why a file does not open."""

import struct
from collections.abc import Iterator
from pathlib import Path

from harness.errors import CaseError


def check_none_lost(listed: list[int | None], decoded: list[int | None], first_key: int) -> None:
    """A decoder skips a frame with a damaged header in silence. A trim loses only frames before a keyframe."""
    if lost := sum(tick is not None and tick >= first_key for tick in {*listed} - {*decoded}):
        raise CaseError(f"it is damaged: {lost} of its {len(listed)} frames cannot be decoded")


def check_riff_length(path: Path) -> None:
    """An AVI that is cut between two packets shows it only in its chunk lengths."""
    end, size = 0, path.stat().st_size
    with path.open("rb") as file:
        while (header := file.read(8))[:4] == b"RIFF":
            length = int.from_bytes(header[4:], "little")
            if length == 0xFFFFFFFF:  # written to a pipe
                return
            end = file.seek(end + 8 + length + length % 2)
            if end > size + 1:
                raise CaseError(f"it is truncated: {size:,} of {end:,} bytes")


def check_box_length(path: Path) -> None:
    """An MP4 whose index comes first, cut between two packets, shows it only in its media box's length."""
    size = path.stat().st_size
    for kind, end in mp4_boxes(path):
        if end > size and kind == b"mdat":
            raise CaseError(f"it is truncated: {size:,} of {end:,} bytes")


def mp4_boxes(path: Path) -> Iterator[tuple[bytes, int]]:
    """The kind of each outermost box, and where it says that it ends."""
    end, size = 0, path.stat().st_size
    with path.open("rb") as file:
        while len(header := file.read(16)) == 16:
            length, kind, long_length = struct.unpack(">I4sQ", header)
            length = long_length if length == 1 else length
            if length < 8:  # 0 stands for the rest of the file.
                return
            end += length
            yield kind, end
            file.seek(min(end, size))


def check_transport_length(path: Path) -> None:
    """MPEG-TS states no length, but it consists of whole packets, of 188 bytes or with 4 or 16 more."""
    size = path.stat().st_size
    with path.open("rb") as file:
        start = file.read(4 * 204)
    for length, offset in ((188, 0), (192, 4), (204, 0)):
        if set(start[offset::length]) == {0x47}:
            if size % length:
                raise CaseError("it is truncated: its last packet is incomplete")
            return


def check_gif_trailer(path: Path) -> None:
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - 64))
        if not file.read().rstrip(b"\0\r\n").endswith(b"\0;"):
            raise CaseError("it is truncated: the GIF has no end marker")


def why_unreadable(path: Path) -> str:
    with path.open("rb") as file:
        start = file.read(512).lstrip()
    if not start:
        return "the file is empty"
    if start.startswith((b"#EXTM3U", b"ffconcat")) or b"<MPD" in start:
        return "it is a playlist or concat script, not a video; these are never followed"
    if start.startswith((b"<", b"{", b"version https://git-lfs")):
        return f"it is text (a web page or a download's placeholder), not a video: {start[:30]!r}"
    if start[4:8] == b"ftyp":
        return "it is truncated or damaged: the MP4 index (moov) cannot be read"
    return "it is not a readable MP4, MOV, MKV, WebM, AVI, MPEG-TS, GIF, WebP or PNG file"
