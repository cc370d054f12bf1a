"""Tell a series of frames from other pictures, and put it in order."""

import re
from collections import defaultdict
from collections.abc import Collection
from itertools import pairwise
from pathlib import Path
from typing import NoReturn

from harness.errors import CaseError
from harness.inputs.limits import MAX_FRAMES

_NUMBER = re.compile(r"[0-9]+")
_LAST_NUMBER = re.compile(r"[-_. ]+[0-9]+[-_. ]*$")


def numbers_in(path: Path) -> tuple[int, ...]:
    return tuple(map(int, _NUMBER.findall(path.stem)))


def pattern_of(path: Path) -> tuple[str, ...]:
    """The text around a name's numbers. `a_001_` and `a_002` have the same pattern."""
    return tuple(part.strip("-_. ") for part in _NUMBER.split(path.stem))


def previews_among(pictures: Collection[Path], videos: Collection[Path]) -> set[Path]:
    """The pictures that show one of the videos beside them, or the series beside them.

    Pictures of one pattern go together, so that `0.mp4` never takes `0.png` out of a series.
    """
    stems, numbers = {video.stem for video in videos}, {numbers_in(video) for video in videos} - {()}
    by_pattern = defaultdict(list)
    for picture in pictures:
        by_pattern[pattern_of(picture), picture.suffix].append(picture)
    previews = set()
    for alike in by_pattern.values():
        if 2 * sum(each.stem in stems or numbers_in(each) in numbers for each in alike) >= len(alike):
            previews.update(alike)
    numbered = [each for each in pictures if each not in previews and numbers_in(each)]
    if len(numbered) > 2:  # `clip_1.png` is the preview of `clip_1.001.png` and its successors.
        first = min(numbered, key=lambda each: len(each.stem))
        if all(_LAST_NUMBER.sub("", each.stem) == first.stem != each.stem for each in {*numbered} - {first}):
            previews.add(first)
    return previews


def in_order(frames: Collection[Path]) -> list[Path]:
    """Every one of the frames, by the first number in their names that tells them all apart."""
    if not frames:
        _refuse("it holds no numbered pictures")
    if len(frames) > MAX_FRAMES:
        _refuse(f"more than the limit of {MAX_FRAMES:,} frames")
    first, *others = sorted(frames)
    if unlike := next((each for each in others if pattern_of(each) != pattern_of(first)), None):
        _refuse(f"{first.name} and {unlike.name} are named differently; keep one series in a folder")
    columns = list(zip(*map(numbers_in, (first, *others)), strict=True))
    counters = max(columns, key=lambda column: (len({*column}), -(max(column) - min(column))))
    series = sorted(zip(counters, (first, *others), strict=True))
    for (number, path), (next_number, next_path) in pairwise(series):
        if next_number == number:
            _refuse(f"{path.name} and {next_path.name} are both frame {number}; keep one series in a folder")
        if next_number != number + 1:
            _refuse(f"{path.name} is followed by {next_path.name}")
    return [path for _, path in series]


def _refuse(cause: str) -> NoReturn:
    raise CaseError(f"not a series of frames: {cause}")
