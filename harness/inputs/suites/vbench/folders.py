"""Tell from the names of a folder's videos which samples of the suite they are."""

import logging
import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from harness.errors import InputError
from harness.inputs.case import Case
from harness.inputs.suites.vbench.prompts import Entry, Prompts

log = logging.getLogger(__name__)
Sample = tuple[Entry, int]  # a prompt, and the number of one of its videos

BY_PROMPT = re.compile(r"(?P<text>.+)-(?P<sample>0|[1-9][0-9]{0,2})")
BY_LINE = re.compile(r"(?P<line>[0-9]{1,6})[-_](?P<sample>[0-9]{1,3})")
# VBench itself writes copies and clips into these, among the videos.
_SCRATCH_FOLDERS = re.compile("split_clip|filtered_videos|temporal_filtered_cilps|.*_cat_firstframes_videos")
_WHOLE_GROUPS = (
    0.9  # Numbers in a plain folder are the suite's lines only if they cover this much of their groups.
)


class Name(NamedTuple):
    """Where a video lies, and what it is called."""

    case: Case
    folder: str | None  # the nearest of its folders that is named after a dimension
    stem: str


def stem_of(case: Case) -> str:
    return PurePosixPath(case.sample_id).name


def is_scratch(case: Case) -> bool:
    return any(map(_SCRATCH_FOLDERS.fullmatch, PurePosixPath(case.video_name).parent.parts))


def suite_root(folder: Path, prompts: Prompts) -> Path:
    """A group's folder is named from above, so that the results of all the groups can be joined and checked."""
    return next((each.parent for each in (folder, folder.parent) if each.name in prompts.dimensions), folder)


def match_names(videos: Sequence[Case], root: Path, prompts: Prompts) -> dict[Sample, Case]:
    """The video of each sample that has one."""
    names = []
    for case in videos:
        folders = (
            reversed(case.path("video").parent.relative_to(root).parts) if case.video_name != "." else ()
        )
        names.append(Name(case, next(filter(prompts.dimensions.__contains__, folders), None), stem_of(case)))
    offers: dict[Sample, list[Name]] = defaultdict(list)
    for name in names:
        if match := BY_PROMPT.fullmatch(name.stem):
            entries = prompts.with_text(match["text"])
            for entry in [each for each in entries if name.folder in each.dimensions] or entries:
                offers[entry, int(match["sample"])].append(name)
    for name, sample in _match_lines(names, prompts):
        offers[sample].append(name)
    return {sample: _best(sample, found) for sample, found in offers.items()}


def _best(sample: Sample, names: Sequence[Name]) -> Case:
    """A video in the group's own folder goes before a copy elsewhere."""
    entry, number = sample

    def distance(name: Name) -> tuple[bool, bool]:
        return name.folder != entry.group, name.folder not in entry.dimensions

    first, *others = sorted(names, key=distance)
    if others and distance(others[0]) == distance(first):
        raise InputError(
            f"{first.case.video_name} and {others[0].case.video_name} are both sample {number} of the same prompt. "
            "Give a folder that holds only one of them"
        )
    return first.case


def _match_lines(names: Sequence[Name], prompts: Prompts) -> list[tuple[Name, Sample]]:
    """Lines may count from 0 or from 1, in the whole list or in a group's. Only one reading may fit best."""
    numbered = [(name, match) for name in names if (match := BY_LINE.fullmatch(name.stem))]
    lines = [(name.folder, int(match["line"])) for name, match in numbered]
    readings: dict[tuple[Entry, ...], str] = {}
    for in_group, first in ((False, 0), (False, 1), (True, 0), (True, 1)):
        found = [_entry_at(line - first, folder, in_group, prompts) for folder, line in lines]
        if found and None not in found:
            where = "each group's list" if in_group else "the whole list"
            readings.setdefault(tuple(filter(None, found)), f"lines of {where}, counted from {first}")
    ranked = sorted(readings, key=lambda entries: -_coverage(entries, prompts))
    in_folders = all(folder for folder, _ in lines)
    if not ranked or not (in_folders or _coverage(ranked[0], prompts) >= _WHOLE_GROUPS):
        return []
    if ranked[1:] and _coverage(ranked[1], prompts) == _coverage(ranked[0], prompts):
        raise InputError(
            f"the numbers in names such as {numbered[0][0].case.video_name} could be {readings[ranked[0]]}, or "
            f"{readings[ranked[1]]}. Add the first and last prompts' videos, or list the videos with --cases"
        )
    log.info("the numbers in the videos' names are read as %s", readings[ranked[0]])
    return [
        (name, (entry, int(match["sample"])))
        for (name, match), entry in zip(numbered, ranked[0], strict=True)
    ]


def _entry_at(index: int, folder: str | None, in_group: bool, prompts: Prompts) -> Entry | None:
    entries = prompts.entries
    if in_group and folder:
        entries = prompts.groups.get(folder) or [each for each in entries if folder in each.dimensions]
    if 0 <= index < len(entries) and folder in (None, *entries[index].dimensions):
        return entries[index]
    return None


def _coverage(entries: Sequence[Entry], prompts: Prompts) -> float:
    """The share that these entries are of all the entries of their groups."""
    return len(set(entries)) / sum(len(prompts.groups[name]) for name in {each.group for each in entries})
