"""Find the videos in a folder."""

import os
import re
import unicodedata
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import NoReturn

from harness.errors import CaseError, InputError
from harness.files import video_root
from harness.inputs.case import Case
from harness.inputs.cases_file import repeated_ids
from harness.inputs.limits import MAX_FRAMES

VIDEO_SUFFIXES = (".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".gif", ".webp")
FRAME_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".webp", ".tif", ".tiff")
_NUMBERED = re.compile(r"(?P<prefix>.*?)(?P<number>[0-9]+)")


def discover(videos: Path, fps: float | None = None) -> tuple[list[Case], list[str]]:
    """A case for each video, and what was skipped. Given `fps`, a folder of numbered frames is a video."""
    root = video_root(videos)
    skipped: list[str] = []
    found = _walk(root, root, fps, skipped, ()) if videos.is_dir() else [root / videos.name]
    cases = [_case(path, root, fps) for path in found]
    if problems := repeated_ids(cases):
        raise InputError("\n".join([*problems, "Rename one of each, or name the cases with --cases."]))
    if not cases:
        raise InputError(
            f"{videos}: no videos ({' '.join(VIDEO_SUFFIXES)}). For folders of numbered frames, give --fps."
        )
    return cases, skipped


def _case(path: Path, root: Path, fps: float | None) -> Case:
    name = path.relative_to(root).as_posix()
    if os.fsencode(name).decode(errors="replace") != name:
        raise InputError(f"{os.fsencode(path)!r}: the name is not UTF-8; rename the file")
    is_frames = path.is_dir()
    stem = (path.name if path == root else name) if is_frames else name.removesuffix(path.suffix)
    sample_id = unicodedata.normalize("NFC", stem)
    fields = {"sample_id": sample_id, "video": name} | ({"fps": fps} if is_frames else {})
    return Case(sample_id, name, fields, {"video": str(path)}, origin=name)


def _walk(
    folder: Path, root: Path, fps: float | None, skipped: list[str], ancestors: tuple[Path, ...]
) -> Iterator[Path]:
    def skip(path: Path, reason: str) -> None:
        skipped.append(f"{path.relative_to(root)}: {reason}")

    if folder.resolve() in ancestors:
        return skip(folder, "a link to a folder above it")
    if (folder / "manifest.dsse.json").exists():
        return skip(folder, "a result")
    try:
        entries = sorted(folder.iterdir())
    except OSError as error:
        raise InputError(f"{folder}: {error.strerror}") from None
    frames = {path for path in entries if fps and _is_frame(path)}
    if frames:
        yield folder
    for path in (path for path in entries if path not in frames):
        if path.name.startswith("."):
            skip(path, "hidden")
        elif path.is_dir():
            yield from _walk(path, root, fps, skipped, (*ancestors, folder.resolve()))
        elif path.suffix.lower() in VIDEO_SUFFIXES and not _is_still_webp(path):
            yield path
        else:
            skip(path, "not a video")


def _is_still_webp(path: Path) -> bool:
    if path.suffix.lower() != ".webp" or not path.is_file():
        return False
    with path.open("rb") as file:
        header = file.read(21)
    animated = header[12:16] == b"VP8X" and len(header) == 21 and header[20] & 0x02
    return header[8:12] == b"WEBP" and not animated


def _is_frame(path: Path) -> bool:
    suffix = path.suffix.lower()
    return (
        suffix in FRAME_SUFFIXES
        and not path.name.startswith(".")
        and _NUMBERED.fullmatch(path.stem) is not None
        and (suffix != ".webp" or _is_still_webp(path))
    )


def frame_files(folder: Path) -> list[Path]:
    """A folder's frames in numeric order. They must form one series with no gap."""

    def refuse(cause: str) -> NoReturn:
        raise CaseError(f"not a series of frames: {cause}")

    matches = [(_NUMBERED.fullmatch(path.stem), path) for path in folder.iterdir() if _is_frame(path)]
    series = sorted((int(match["number"]), match["prefix"], path) for match, path in matches if match)
    if not series:
        refuse("it holds no numbered images")
    if len(series) > MAX_FRAMES:
        refuse(f"more than the limit of {MAX_FRAMES:,} frames")
    for (number, prefix, path), (next_number, next_prefix, next_path) in pairwise(series):
        if (next_number, next_prefix) != (number + 1, prefix):
            refuse(f"{path.name} is followed by {next_path.name}")
    return [path for _, _, path in series]
