"""Sort the entries of one folder into videos, frames, previews and the rest."""

import os
from collections import Counter
from pathlib import Path

from harness.inputs.series import numbers_in, pattern_of, previews_among

VIDEO_SUFFIXES = (".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".ts", ".mts", ".m2ts", ".gif", ".apng")
ANIMATED_OR_STILL = (".webp", ".png")
_PICTURE_SUFFIXES = (*ANIMATED_OR_STILL, ".jpg", ".jpeg", ".bmp", ".tif", ".tiff")
_PNG_SIGNATURE = b"\x89PNG\r\n\x1a\n"


class Listing:
    """Each entry is in exactly one of the attributes."""

    def __init__(self, folder: Path) -> None:
        self.folders: list[Path] = []
        self.videos: list[Path] = []
        self.frames: list[Path] = []  # These are the numbered pictures that nothing else explains.
        self.pictures: list[Path] = []  # These are the unnumbered ones.
        self.skipped: dict[Path, str] = {}
        stills: list[Path] = []
        unreadable: list[Path] = []
        for path in sorted(folder.iterdir(), key=str):
            if path.name.startswith("."):
                self.skipped[path] = "hidden"
            elif os.path.isdir(path):  # noqa: PTH112
                self.folders.append(path)
            elif _kind(path) in VIDEO_SUFFIXES:
                self.videos.append(path)
            elif _kind(path) not in _PICTURE_SUFFIXES:
                self.skipped[path] = "not a video"
            elif (animated := _kind(path) in ANIMATED_OR_STILL and _is_animated(path)) is None:
                unreadable.append(path)
            else:
                (self.videos if animated else stills).append(path)
        if stills:
            self._sort_stills(stills)
        if unreadable:
            self._sort_unreadable(unreadable)

    def _sort_unreadable(self, paths: list[Path]) -> None:
        """A broken file is taken for what its neighbours are, so that its series or its own row fails."""
        series = set(map(pattern_of, self.frames))
        video_kinds, stems = {".webp", *map(_kind, self.videos)}, {video.stem for video in self.videos}
        for path in paths:
            if pattern_of(path) in series:
                self.frames.append(path)
            elif _kind(path) in video_kinds and path.stem not in stems:
                self.videos.append(path)
            elif numbers_in(path) and path.stem not in stems:
                self.frames.append(path)
            else:
                self.skipped[path] = "not a readable picture"

    def _sort_stills(self, stills: list[Path]) -> None:
        previews = previews_among(stills, self.videos)
        frozen = _frozen_among(stills, self.videos, previews)
        for path in stills:
            if path in frozen:
                self.videos.append(path)
            elif path in previews:
                self.skipped[path] = "a preview picture"
            else:
                (self.frames if numbers_in(path) else self.pictures).append(path)


def _frozen_among(stills: list[Path], videos: list[Path], previews: set[Path]) -> set[Path]:
    """Encoders save an animation whose frames are all equal as a still. Only its neighbours give it away."""
    stems, frozen = {video.stem for video in videos}, set()
    for kind, kindred in ((".png", (".png",)), (".webp", (".webp", ".gif"))):
        animations = [video for video in videos if _kind(video) in kindred]
        patterns = {pattern_of(each) for each in animations if _kind(each) == kind}
        all_numbered = all(map(numbers_in, animations))
        candidates = [each for each in stills if _kind(each) == kind and each.stem not in stems]
        alike = Counter(map(pattern_of, candidates))
        for path in candidates:
            # Named otherwise, pictures are previews if every animation has one, and frames if they are more.
            is_few = alike[pattern_of(path)] <= len(animations) - (path in previews)
            if pattern_of(path) in patterns or (is_few and (numbers_in(path) or not all_numbered)):
                frozen.add(path)
    return frozen


def _kind(path: Path) -> str:
    return path.suffix.lower()


def _is_animated(path: Path) -> bool | None:
    """Judged by the header alone. None stands for a file that is neither a PNG nor a WebP."""
    try:
        if not path.is_file():  # Opening a FIFO would wait for ever.
            return None
        with path.open("rb") as file:
            if len(start := file.read(21)) < 21:
                return None
            if start[8:12] == b"WEBP":
                return start[12:16] == b"VP8X" and bool(start[20] & 0x02)
            if not start.startswith(_PNG_SIGNATURE):
                return None
            file.seek(len(_PNG_SIGNATURE))
            while (chunk := file.read(8))[4:].isalpha() and chunk[4:] not in (b"acTL", b"IDAT"):
                file.seek(int.from_bytes(chunk[:4]) + 4, os.SEEK_CUR)
            return chunk[4:] == b"acTL"
    except OSError:
        return None
