"""FFmpeg's switch for its hand-written vector code, which PyAV does not expose."""

import ctypes
from collections.abc import Iterator
from contextlib import contextmanager

import av._core

# A symbol is looked up in a library's dependencies too, so this finds the libavutil that PyAV uses.
_LIBAVUTIL = ctypes.CDLL(av._core.__file__)


@contextmanager
def portable_code() -> Iterator[None]:
    """A converter or decoder that is first used in this block keeps to FFmpeg's plain C code."""
    flags = _LIBAVUTIL.av_get_cpu_flags()
    _LIBAVUTIL.av_force_cpu_flags(0)
    try:
        yield
    finally:
        _LIBAVUTIL.av_force_cpu_flags(flags)
