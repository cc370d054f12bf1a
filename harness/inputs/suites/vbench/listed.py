"""A cases file that says which video is which sample of the suite, as videos from rewritten prompts need."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from typing import Annotated, Any

import msgspec
from msgspec import Meta

from harness.errors import InputError
from harness.inputs.case import Case
from harness.inputs.cases_file import case_of_row
from harness.inputs.suites.vbench.folders import Sample
from harness.inputs.suites.vbench.prompts import RULE_INPUTS, Entry, Prompts
from harness.inputs.user_files import Rows

HEADERS = (("sample_id", "video"), ("prompt", "video"), ("line", "video"))
_NUMBER_AT_END = re.compile(r"-(0|[1-9][0-9]?)$")
_MOST_PROBLEMS = 50


class _Row(msgspec.Struct):
    video: str
    prompt: str = ""
    line: Annotated[int, Meta(ge=1)] | None = None
    sample: Annotated[int, Meta(ge=0, lt=1000)] | None = None
    dimension: str | list[str] = []


def gives_lines(rows: Rows) -> bool:
    return bool(rows) and all("line" in row and "video" in row for _, row in rows)


def lists_the_suite(rows: Rows, prompts: Prompts) -> bool:
    """A few of the suite's prompts, as own cases may well have, do not make a file a list of its samples."""
    if gives_lines(rows):
        return True
    known = [(row, entries) for _, row in rows if (entries := _with_prompt(row.get("prompt"), prompts))]
    if 2 * len(known) <= len(rows):
        return False
    given = [(name, row[name], entries) for row, entries in known for name in RULE_INPUTS if row.get(name)]
    if any(all(each.inputs.get(name) != value for each in entries) for name, value, entries in given):
        return False
    covered = Counter(entry.group for entry in {each for _, entries in known for each in entries})
    covers_a_group = any(2 * count >= len(prompts.groups[group]) for group, count in covered.items())
    numbers_samples = all(_sample_of(row) is not None for row, _ in known)
    return covers_a_group or (numbers_samples and not given)


def match_rows(
    rows: Rows, path: Path, root: Path, fps: float | None, prompts: Prompts, samples: int
) -> dict[Sample, Case]:
    """The video of each sample that has one. One error lists every faulty row."""
    videos: dict[tuple[tuple[Entry, ...], int], list[Case]] = defaultdict(list)  # by prompt and sample
    seen = Counter[tuple[Entry, ...]]()
    problems = []
    for where, fields in rows:
        try:
            kept = {name: value for name, value in fields.items() if value not in (None, "")}
            row = msgspec.convert(kept, _Row, strict=False)
            entries = tuple(_entries_of(row, prompts))
            case = case_of_row({"sample_id": row.video} | kept, path, where, root, fps)
        except ValueError as error:
            problems.append(f"{path} {where}: {error}")
        except InputError as error:
            problems.append(str(error))
        else:
            number = _sample_of(kept) if row.sample is None else row.sample
            place = seen[entries] % samples if entries[1:] else seen[entries]
            videos[entries, place if number is None else number].append(case)
            seen[entries] += 1
    found: dict[Sample, Case] = {}
    for (entries, number), cases in sorted(videos.items(), key=lambda item: len(item[0][0])):
        if len(cases) > len(entries):
            problems.append(
                f"{cases[0].origin} and {cases[-1].origin} are both sample {number} of {entries[0].prompt!r}; "
                "give each its own `sample`"
            )
        # A text that two groups share has one video for both, or else one for each, in the order of the list.
        unserved = [entry for entry in entries if (entry, number) not in found]
        found |= {(entry, number): cases[min(place, len(cases) - 1)] for place, entry in enumerate(unserved)}
    if problems:
        raise InputError("\n".join(problems[:_MOST_PROBLEMS]))
    return found


def _with_prompt(prompt: Any, prompts: Prompts) -> list[Entry]:
    return prompts.with_text(prompt) if isinstance(prompt, str) else []


def _entries_of(row: _Row, prompts: Prompts) -> Sequence[Entry]:
    """Where two groups share a text, the row's line, dimension or folder can choose one of them."""
    entries = _with_prompt(row.prompt, prompts)
    if row.line is not None:
        if row.line > len(prompts.entries):
            raise ValueError(f"the suite has no line {row.line}; its last is {len(prompts.entries)}")
        entry = prompts.entries[row.line - 1]
        if row.prompt and entry not in entries:
            raise ValueError(
                f"line {row.line} of the suite, counted from 1, is {entry.prompt!r}, not this prompt. "
                "Give the original text as `prompt`, or none"
            )
        return [entry]
    if not entries:
        raise ValueError(
            f"{row.prompt[:80]!r} is not a prompt of the suite, as the other rows' are. Give the original text "
            "as `prompt`, even if the video was made from another"
        )
    hints = {
        *_path_of(row.video).parent.parts,
        *([row.dimension] if isinstance(row.dimension, str) else row.dimension),
    }
    return [each for each in entries if hints.intersection(each.dimensions)] or entries


def _sample_of(row: dict[str, Any]) -> Any:
    """The row's `sample`, or else the number at the end of its video's name or of its sample_id."""
    names = (_path_of(str(row.get("video"))).stem, str(row.get("sample_id")))
    return row.get(
        "sample", next((int(match[1]) for match in map(_NUMBER_AT_END.search, names) if match), None)
    )


def _path_of(name: str) -> PurePosixPath:
    return PurePosixPath(name.replace("\\", "/"))
