"""MP4, MOV, MKV, WebM and AVI, through PyAV."""

import struct
from collections.abc import Iterator
from contextlib import contextmanager
from fractions import Fraction
from functools import partial
from pathlib import Path
from typing import BinaryIO

import av
import av.logging
import numpy as np
from av.container import InputContainer
from av.sidedata.sidedata import Type as SideDataType
from av.stream import Disposition
from av.video.reformatter import VideoReformatter
from av.video.stream import VideoStream

from harness.errors import CaseError
from harness.inputs.decoding.reader import LazyPixels, check_frame_count, check_frame_size, check_same_size
from harness.inputs.frames import Pixels, VideoInfo
from harness.inputs.limits import MAX_FRAME_PIXELS

# These demuxers read only the open file. Playlists and concat scripts would open others, or the network.
_OPEN_OPTIONS = {"format_whitelist": "mov,matroska,avi", "protocol_whitelist": "none"}
_HDR_TRANSFERS = {16: "PQ", 18: "HLG"}  # ITU-T H.273 codes
_ONE_FRAME_PER_PACKET = ("h264", "hevc")  # unless it is interlaced
_GRID_TOLERANCE = 0.25  # frames by which a timestamp may miss its place at a constant rate


class ContainerReader:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._size: tuple[int, int] | None = None
        self._ticks: list[int | None] = []

    def describe(self) -> VideoInfo:
        if self._size is None:
            next(self.frames(), None)
        if self._size is None or not self._ticks:
            raise CaseError("no frame decodes")
        fps, timestamps = frame_rate(self._ticks, self._time_base, self._nominal_rates)
        return VideoInfo(*self._size, len(self._ticks), fps, timestamps)

    def frames(self) -> Iterator[LazyPixels]:
        self._ticks = self._scan()
        ticks: list[int | None] = []
        with self._open() as (container, stream):
            codec, converter = stream.codec_context, VideoReformatter()
            codec.options = {"err_detect": "explode", "max_pixels": str(MAX_FRAME_PIXELS)}
            codec.thread_count = 1  # with threads of either kind, FFmpeg overlooks some damage
            if codec.name == "h264":
                codec.options["strict"] = "strict"  # or it guesses the reordering depth, and may drop frames
            try:
                for frame in container.decode(stream):
                    if not ticks:
                        first_size, matrix = (frame.width, frame.height), _check_first(frame)
                        self._size = first_size if matrix[0] else first_size[::-1]
                    check_same_size(len(ticks), (frame.width, frame.height), first_size)
                    if frame.is_corrupt:
                        raise CaseError(f"frame {len(ticks)} is damaged")
                    ticks.append(frame.pts if self._has_timestamps else None)
                    check_frame_count(len(ticks))
                    yield partial(_displayed, frame, matrix, converter)
            except av.FFmpegError as error:
                raise CaseError(
                    f"it is damaged or truncated near frame {len(ticks)}: {error.strerror}"
                ) from None
            if ticks and codec.name in _ONE_FRAME_PER_PACKET and not frame.interlaced_frame:
                _check_none_lost(self._ticks, ticks)
        if len(ticks) != len(self._ticks):
            self._ticks = ticks

    def _scan(self) -> list[int | None]:
        """Read every packet without decoding. Headers lie about the count, and truncation shows here."""
        with self._open() as (container, stream):
            check_frame_size(stream.codec_context.width, stream.codec_context.height)
            ticks, listed = [], 0
            try:
                for packet in container.demux():
                    if packet.is_corrupt:
                        raise CaseError("it is truncated: its last packet is incomplete")
                    if packet.stream_index == stream.index and packet.size:
                        listed += 1
                        check_frame_count(listed)
                        if not packet.is_discard:
                            ticks.append(packet.pts if self._has_timestamps else None)
            except av.FFmpegError as error:
                raise CaseError(f"it is damaged or truncated: {error.strerror}") from None
            demuxer = container.format.name
            complaints = [message.strip() for _, name, message in self._log if name == demuxer]
        if complaints:
            raise CaseError(f"it is damaged or truncated: {complaints[0]}")
        _check_riff_length(self._path)
        if demuxer.startswith("mov"):
            _check_box_length(self._path)
        return ticks

    @contextmanager
    def _open(self) -> Iterator[tuple[InputContainer, VideoStream]]:
        av.logging.set_level(av.logging.ERROR)
        av.logging.set_skip_repeated(False)
        with self._path.open("rb") as file, av.logging.Capture(local=False) as self._log:
            # FFmpeg would decode the first frames to describe the streams. An MP4's index says enough.
            is_mp4 = file.peek(8)[4:8] == b"ftyp"
            try:
                container = av.open(
                    _Nameless(file),
                    "r",
                    options={**_OPEN_OPTIONS, "max_pixels": str(MAX_FRAME_PIXELS)},
                    container_options={"codec_whitelist": "none"} if is_mp4 else {},
                    metadata_errors="replace",
                )
            except (av.FFmpegError, OSError):
                raise CaseError(_why_unreadable(self._path)) from None
            with container:
                streams = [s for s in container.streams.video if not s.disposition & Disposition.attached_pic]
                if not streams:
                    raise CaseError("it has no video stream")
                stream = streams[0]
                if stream.codec_context is None:
                    raise CaseError("its video codec is not one that FFmpeg decodes")
                self._time_base = stream.time_base or Fraction(1)
                self._nominal_rates = [rate for rate in (stream.guessed_rate, stream.average_rate) if rate]
                self._has_timestamps = container.format.name != "avi"
                yield container, stream


class _Nameless:
    """Hides the file's name, so that its content alone decides the format."""

    def __init__(self, file: BinaryIO) -> None:
        self.read, self.seek, self.tell = file.read, file.seek, file.tell


def frame_rate(
    ticks: list[int | None], time_base: Fraction, nominal_rates: list[Fraction]
) -> tuple[float, list[float] | None]:
    """The declared rate if every frame keeps to it; else the mean rate, with each frame's time."""
    known = sorted({tick for tick in ticks if tick is not None})
    if len(known) < max(len(ticks), 2):
        if not nominal_rates:
            raise CaseError("it has no frame rate")
        return float(nominal_rates[0]), None
    times = (np.array(known) - known[0]) * float(time_base)
    mean_rate = (len(times) - 1) / float(times[-1])
    for rate in (*map(float, nominal_rates), mean_rate):
        if np.abs(times * rate - np.arange(len(times))).max() <= _GRID_TOLERANCE:
            return rate, None
    return mean_rate, times.tolist()


def _check_first(frame: av.VideoFrame) -> tuple[int, ...]:
    """Refuse what cannot be shown as it is; return the signs of the display matrix (a, b, c, d)."""
    check_frame_size(frame.width, frame.height)
    if frame.color_trc in _HDR_TRANSFERS:
        raise CaseError(f"it is HDR ({_HDR_TRANSFERS[frame.color_trc]}); tone-map it to SDR first")
    side_data = frame.side_data.get(SideDataType.DISPLAYMATRIX)
    if side_data is None:
        return 1, 0, 0, 1
    a, b, _, c, d, *_ = (int(np.sign(value)) for value in struct.unpack("9i", bytes(side_data)))
    if (a or d) and (b or c):
        raise CaseError(f"its rotation flag ({frame.rotation} degrees) is not a multiple of 90")
    return (a, b, c, d) if a or b else (1, 0, 0, 1)


def _check_none_lost(listed: list[int | None], decoded: list[int | None]) -> None:
    """A decoder skips a frame with a damaged header in silence. A trim may cost only the leading frames."""
    first = decoded[0]
    if first is not None and (
        lost := sum(tick is not None and tick > first for tick in {*listed} - {*decoded})
    ):
        raise CaseError(f"it is damaged: {lost} of its {len(listed)} frames cannot be decoded")


def _displayed(frame: av.VideoFrame, matrix: tuple[int, ...], converter: VideoReformatter) -> Pixels:
    """The matrix sends a stored pixel (x, y) to (a x + c y, b x + d y)."""
    pixels = converter.reformat(frame, format="rgb24", threads=1).to_ndarray().astype(np.uint8, copy=False)
    a, b, c, d = matrix
    return pixels[:: d or 1, ::a] if a else pixels.transpose(1, 0, 2)[::b, :: c or 1]


def _check_riff_length(path: Path) -> None:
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


def _check_box_length(path: Path) -> None:
    """An MP4 whose index comes first, cut between two packets, shows it only in its media box's length."""
    end, size = 0, path.stat().st_size
    with path.open("rb") as file:
        while len(header := file.read(16)) == 16:
            length, kind, long_length = struct.unpack(">I4sQ", header)
            length = long_length if length == 1 else length
            if length < 8:  # 0 stands for the rest of the file
                return
            end += length
            if end > size and kind == b"mdat":
                raise CaseError(f"it is truncated: {size:,} of {end:,} bytes")
            file.seek(min(end, size))


def _why_unreadable(path: Path) -> str:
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
    return "it is not a readable MP4, MOV, MKV, WebM, AVI, GIF or WebP file"
