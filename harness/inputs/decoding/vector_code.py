"""FFmpeg's switch for its hand-written vector code, which PyAV does not expose."""

import ctypes
import platform
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import av
import av._core
from av.container import InputContainer
from av.video.stream import VideoStream

# A symbol is looked up in a library's dependencies too, so this finds the libavutil that PyAV uses.
_LIBAVUTIL = ctypes.CDLL(av._core.__file__)
_SWITCH = threading.RLock()  # The flags belong to the whole process.
_IS_X86 = platform.machine() == "x86_64"
_EXACT_CODECS = ("h264", "hevc", "vp8", "vp9", "av1", "ffv1")  # Their standards define every sample.


@contextmanager
def portable_code() -> Iterator[None]:
    """A converter or decoder that is first used in this block keeps to FFmpeg's plain C code."""
    with _SWITCH:
        flags = _LIBAVUTIL.av_get_cpu_flags()
        _LIBAVUTIL.av_force_cpu_flags(0)
        try:
            yield
        finally:
            _LIBAVUTIL.av_force_cpu_flags(flags)


def decode(container: InputContainer, stream: VideoStream) -> Iterator[av.VideoFrame]:
    """The same samples on every processor.

    Older codecs leave the rounding of their transform open. FFmpeg's x86 code rounds as its plain C does,
    so other processors run the plain C.
    """
    stream.codec_context.options["flags"] = "+bitexact"
    frames = container.decode(stream)
    if _IS_X86 or stream.codec.canonical_name in _EXACT_CODECS:
        return frames
    return iter(portable_code()(lambda: next(frames, None)), None)
