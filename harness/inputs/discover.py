"""Find the videos in a folder."""

import logging
import os
import sys
import unicodedata
from collections import deque
from collections.abc import Sequence
from pathlib import Path

from harness.errors import CaseError, InputError
from harness.files import as_text, video_root
from harness.inputs.case import Case
from harness.inputs.cases_file import repeated_ids
from harness.inputs.listing import ANIMATED_OR_STILL, VIDEO_SUFFIXES, Listing
from harness.inputs.series import in_order
from harness.inputs.twins import audio_twins

log = logging.getLogger(__name__)
MAX_LISTED = 50
_BAD_NAME = (
    "the name is not UTF-8; rename the file"
    if sys.getfilesystemencoding() == "utf-8"
    else "this locale does not read names as UTF-8; set PYTHONUTF8=1"
)


def discover(videos: Path, fps: float | None = None) -> tuple[list[Case], list[str]]:
    """A case for each video, and what was skipped. Given `fps`, a folder of numbered frames is a video."""
    root = video_root(videos)
    found, skipped = _search(root, fps) if videos.is_dir() else ([root / videos.name], {})
    cases = [_case(path, root, fps) for path in sorted(found, key=lambda path: path.parts)]
    if problems := repeated_ids(cases):
        raise InputError("\n".join([*problems, "Rename one of each, or name the cases with --cases."]))
    if not cases:
        kinds = f"{' '.join(VIDEO_SUFFIXES)}, or animated {' '.join(ANIMATED_OR_STILL)}"
        advice = (
            "A frame's name must hold its number." if fps else "For folders of numbered frames, give --fps."
        )
        raise InputError(f"{as_text(str(videos))}: no videos ({kinds}). {advice}")
    return cases, [as_text(f"{path.relative_to(root)}: {why}") for path, why in sorted(skipped.items())]


def log_skipped(skipped: Sequence[str]) -> None:
    for line in skipped[:MAX_LISTED]:
        log.info("skipped %s", line)
    if len(skipped) > MAX_LISTED:
        log.info("skipped %d more", len(skipped) - MAX_LISTED)


def frame_files(folder: Path) -> list[Path]:
    """A folder's frames in order. They must form one series with no gap."""
    frames = Listing(folder).frames
    check_names(frames)
    return in_order(frames)


def check_names(files: list[Path]) -> None:
    """A result lists these files by name."""
    for name in (path.name for path in files):
        if as_text(name) != name:
            raise CaseError(f"{as_text(name)}: {_BAD_NAME}")


def _case(path: Path, root: Path, fps: float | None) -> Case:
    name = path.relative_to(root).as_posix()
    is_frames = os.path.isdir(path)  # noqa: PTH112
    stem = (path.name if path == root else name) if is_frames else name.removesuffix(path.suffix)
    if as_text(stem + name) != stem + name:
        raise InputError(f"{as_text(str(path))}: {_BAD_NAME}")
    sample_id = unicodedata.normalize("NFC", stem)
    fields = {"sample_id": sample_id, "video": name} | ({"fps": fps} if is_frames else {})
    return Case(sample_id, name, fields, {"video": str(path)}, origin=name)


def _search(root: Path, fps: float | None) -> tuple[list[Path], dict[Path, str]]:
    """The videos and folders of frames, and why everything else was skipped."""
    listings, skipped = _walk(root)
    found = [video for listing in listings.values() for video in listing.videos]
    animations = {video.name for video in found}
    for folder, listing in listings.items():
        skipped |= listing.skipped
        stills = listing.frames + listing.pictures
        if len(stills) == 1 and not listing.videos and stills[0].name in animations:
            found += stills  # Other folders hold an animation of this name, so this one is frozen.
        elif fps and len(listing.frames) > bool(listing.videos):  # One picture beside videos is no series.
            found.append(folder)
            skipped |= dict.fromkeys(listing.pictures, "a picture without a frame number")
        else:
            skipped |= dict.fromkeys(stills, "a picture, not a video")
            if not fps and len(listing.frames) > 1:
                skipped |= dict.fromkeys(listing.frames, "a numbered picture; give --fps if it is a frame")
    twins = audio_twins(found)
    skipped |= {twin: f"the same frames as {silent.name}" for twin, silent in twins.items()}
    return [path for path in found if path not in twins], skipped


def _walk(root: Path) -> tuple[dict[Path, Listing], dict[Path, str]]:
    """List each folder once. Links are followed last, so a folder keeps its own name where it has one."""
    listings, skipped = {}, {}
    names: dict[Path, Path] = {}  # Under which path each real folder was listed.
    waiting = deque([root])
    while waiting:
        folder = waiting.popleft()
        real = folder.resolve()
        if folder != root and (root.resolve().is_relative_to(real) or names.get(real) in folder.parents):
            skipped[folder] = "a link to a folder above it"
        elif real in names:
            skipped[folder] = f"a link to {names[real].relative_to(root)}, which counts once"
        elif os.path.exists(folder / "manifest.dsse.json"):  # noqa: PTH110
            skipped[folder] = "a result"
        else:
            names[real] = folder
            try:
                listings[folder] = Listing(folder)
                for each in listings[folder].folders:
                    (waiting.append if each.is_symlink() else waiting.appendleft)(each)
            except OSError as error:
                raise InputError(f"{as_text(str(folder))}: {error.strerror}") from None
    return listings, skipped
