"""MP4, MOV, MKV, WebM, AVI and MPEG-TS, through PyAV."""

import struct
from collections.abc import Iterator
from contextlib import contextmanager
from fractions import Fraction
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

import av
import av.logging
import numpy as np
from av.container import InputContainer
from av.sidedata.sidedata import Type as SideDataType
from av.stream import Disposition
from av.video.codeccontext import VideoCodecContext
from av.video.stream import VideoStream

from harness.errors import CaseError
from harness.inputs.case import Converter
from harness.inputs.decoding import damage, transparency, vector_code
from harness.inputs.decoding.colour import ColourConverter
from harness.inputs.decoding.reader import LazyFrame, check_frame_count, check_frame_size, check_same_size
from harness.inputs.decoding.scaling import UPRIGHT, scaled
from harness.inputs.frames import Pixels, VideoInfo
from harness.inputs.limits import MAX_FRAME_PIXELS, MAX_SIDE

# These demuxers read only the open file. Playlists and concat scripts would open others, or the network.
_OPEN_OPTIONS = {"format_whitelist": "mov,matroska,avi,mpegts", "protocol_whitelist": "none"}
# FFmpeg counts a frame's padding against its limit: up to 128 pixels more on either side.
_MAX_PADDED_PIXELS = MAX_FRAME_PIXELS + 2 * 128 * (MAX_SIDE + 128)
_HDR_TRANSFERS = {16: "PQ", 18: "HLG"}  # ITU-T H.273 codes
_GRID_TOLERANCE = 0.25  # frames by which a timestamp may miss its place at a constant rate


class ContainerReader:
    def __init__(self, path: Path, converter: Converter) -> None:
        self._path, self._converter = path, converter
        self._to_rgb = ColourConverter(converter)
        self._size: tuple[int, int] | None = None
        self._ticks: list[int | None] = []
        self._first_key: int | None = None  # the first keyframe's timestamp
        self._starts_open = False  # H.264 that was cut at an open group of pictures
        self._transparent = False

    def describe(self) -> VideoInfo:
        if self._size is None or not self._ticks:
            raise CaseError("no frame decodes")
        fps, timestamps = frame_rate(self._ticks, self._time_base, self._nominal_rates)
        return VideoInfo(*self._size, len(self._ticks), fps, timestamps, transparent=self._transparent)

    def frames(self) -> Iterator[LazyFrame]:
        self._ticks = self._scan()
        ticks: list[int | None] = []
        with self._open() as (container, stream):
            self._configure(stream.codec_context)
            try:
                for frame in vector_code.decode(container, stream):
                    if not ticks:
                        first_size, matrix = (frame.width, frame.height), _check_first(frame)
                        self._size = first_size if matrix[0] else first_size[::-1]
                    check_same_size(len(ticks), (frame.width, frame.height), first_size)
                    if frame.is_corrupt:
                        raise CaseError(f"frame {len(ticks)} is damaged")
                    ticks.append(frame.pts if self._has_timestamps else None)
                    check_frame_count(len(ticks))
                    self._transparent = self._transparent or transparency.in_frame(frame)
                    yield LazyFrame(
                        partial(_displayed, frame, matrix, self._to_rgb),
                        partial(scaled, frame, converter=self._converter, matrix=matrix),
                    )
            except MemoryError:
                raise
            except av.FFmpegError as error:
                raise CaseError(
                    f"it is damaged or truncated near frame {len(ticks)}: {error.strerror}"
                ) from None
            one_per_packet = stream.codec.name in ("h264", "hevc") and ticks and not frame.interlaced_frame
        if one_per_packet and self._first_key is not None:
            damage.check_none_lost(self._ticks, ticks, self._first_key)
        if len(ticks) != len(self._ticks):
            self._ticks = ticks

    def _configure(self, codec: VideoCodecContext) -> None:
        codec.thread_count = 1  # with threads of either kind, FFmpeg overlooks some damage
        codec.options = {"max_pixels": str(_MAX_PADDED_PIXELS)}
        if not self._starts_open:  # after such a cut, harmless references to absent frames would be fatal
            codec.options["err_detect"] = "explode"
        if codec.name == "h264":
            codec.options["strict"] = "strict"  # or it guesses the reordering depth, and may drop frames

    def _scan(self) -> list[int | None]:
        """Read every packet without decoding. Headers lie about the count, and truncation shows here."""
        with self._open() as (container, stream):
            check_frame_size(stream.codec_context.width, stream.codec_context.height)
            ticks, listed = [], 0
            alpha = transparency.side_stream_decoder(stream, _MAX_PADDED_PIXELS)
            try:
                for packet in container.demux():
                    if packet.is_corrupt:
                        raise CaseError("it is truncated: its last packet is incomplete")
                    if packet.stream_index == stream.index and packet.size:
                        listed += 1
                        check_frame_count(listed)
                        if alpha and not self._transparent:
                            self._transparent = any(map(transparency.in_frame, alpha.decode(packet)))
                        if not packet.is_discard:
                            ticks.append(packet.pts if self._has_timestamps else None)
                        if packet.is_keyframe and self._first_key is None and self._has_timestamps:
                            self._first_key = packet.pts
                            self._starts_open = _begins_open_group(packet, stream)
            except MemoryError:
                raise
            except av.FFmpegError as error:
                raise CaseError(f"it is damaged or truncated: {error.strerror}") from None
            demuxer = container.format.name
            complaints = [message.strip() for _, name, message in self._log if name == demuxer]
        if complaints:
            raise CaseError(f"it is damaged or truncated: {complaints[0]}")
        damage.check_riff_length(self._path)
        if demuxer.startswith("mov"):
            damage.check_box_length(self._path)
        elif demuxer == "mpegts":
            damage.check_transport_length(self._path)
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
                    options={**_OPEN_OPTIONS, "max_pixels": str(_MAX_PADDED_PIXELS)},
                    container_options={"codec_whitelist": "none"} if is_mp4 else {},
                    metadata_errors="replace",
                )
            except MemoryError:
                raise
            except (av.FFmpegError, OSError):
                raise CaseError(damage.why_unreadable(self._path)) from None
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
        return UPRIGHT
    a, b, _, c, d, *_ = (int(np.sign(value)) for value in struct.unpack("9i", bytes(side_data)))
    if (a or d) and (b or c):
        raise CaseError(f"its rotation flag ({frame.rotation} degrees) is not a multiple of 90")
    return (a, b, c, d) if a or b else UPRIGHT


def _begins_open_group(keyframe: "av.Packet[Any]", stream: VideoStream) -> bool:
    """Whether it is H.264 without an IDR slice, so that later frames may refer past it. Empties the packet."""
    if stream.codec.name != "h264":
        return False
    return not av.BitStreamFilterContext("filter_units=pass_types=5", stream).filter(keyframe)


def _displayed(frame: av.VideoFrame, matrix: tuple[int, ...], to_rgb: ColourConverter) -> Pixels:
    """The matrix sends a stored pixel (x, y) to (a x + c y, b x + d y)."""
    pixels = to_rgb(frame)
    a, b, c, d = matrix
    return pixels[:: d or 1, ::a] if a else pixels.transpose(1, 0, 2)[::b, :: c or 1]
