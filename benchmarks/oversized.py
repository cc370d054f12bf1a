"""Inputs beyond each stated limit. They are cheap to write: sparse, or a header that claims a size."""

import os
import zlib
from collections.abc import Callable
from pathlib import Path

import av
import numpy as np
from PIL import Image

from harness.demo.scene import Scene, encode_video
from harness.demo.sets import write_scenes
from harness.inputs import limits

_QUICK = ("-p", "clip_background_v1")
Arguments = tuple[str | Path, ...]


def _sparse(path: Path, size: int) -> Path:
    path.touch()
    os.truncate(path, size)
    return path


def _wide_frames(folder: Path) -> Arguments:
    (folder / "a.mp4").write_bytes(encode_video([np.zeros((16, limits.MAX_SIDE + 16, 3), np.uint8)] * 2, 8))
    return _QUICK


def _many_frames(folder: Path) -> Arguments:
    with av.open(str(folder / "a.avi"), "w") as container:
        stream = container.add_stream("rawvideo", 24, width=2, height=2, pix_fmt="gray")
        for number in range(limits.MAX_FRAMES + 1):
            packet = av.Packet(b"\0" * 8)
            packet.stream, packet.pts, packet.dts = stream, number, number
            container.mux(packet)
    return _QUICK


def _long_gif(folder: Path) -> Arguments:
    pictures = [Image.new("L", (8, 8), level) for level in range(0, 190, 10)]
    pictures[0].save(
        folder / "a.gif", save_all=True, append_images=pictures[1:], duration=[20] * 10 + [600_000] * 9
    )
    return _QUICK


def _large_file(folder: Path) -> Arguments:
    _sparse(folder / "a.mp4", limits.MAX_VIDEO_BYTES + 1)
    return _QUICK


def _large_cases(folder: Path) -> Arguments:
    return *_QUICK, "--cases", _sparse(folder / "cases.jsonl", 8 << 30)


def _with_masks(folder: Path) -> Arguments:
    return "-p", "robust_mask_contrast_v1", "--cases", write_scenes([Scene("a", 1, seconds=0.2)], folder)


def _many_masks(folder: Path) -> Arguments:
    arguments = _with_masks(folder)
    for number in range(1, 5000):
        (folder / "masks" / "a" / f"{number:04}.png").symlink_to("00.png")
    return arguments


def _large_mask(folder: Path) -> Arguments:
    arguments, path = _with_masks(folder), folder / "masks" / "a" / "00.png"
    png = bytearray(path.read_bytes())
    png[16:24] = (60_000).to_bytes(4) * 2
    png[29:33] = zlib.crc32(png[12:29]).to_bytes(4)
    path.write_bytes(png)
    return arguments


OVERSIZED: dict[str, Callable[[Path], Arguments]] = {
    "frame size": _wide_frames,
    "frame count": _many_frames,
    "GIF duration": _long_gif,
    "video file": _large_file,
    "cases file": _large_cases,
    "instances": _many_masks,
    "mask size": _large_mask,
}


def write_oversized(kind: str, folder: Path) -> Arguments:
    """The arguments of the command that must refuse it."""
    return "run", folder, *OVERSIZED[kind](folder), "-o", folder / "result"
