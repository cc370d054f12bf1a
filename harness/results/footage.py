"""What a result's rows say of its videos: their size, length and rate, and which are repeats."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Annotated

import msgspec
from msgspec import Meta

from harness.inputs.case import SUITE_LINE
from harness.results.contents import Contents
from harness.results.rows import Row

_Count = Annotated[int, Meta(gt=0, lt=2**31)]
_NAMED = 4
_ALIKE = 1.1  # Sizes, lengths and rates whose ratio is below this count as the same.


class VideoFacts(msgspec.Struct, frozen=True):
    width: _Count
    height: _Count
    frame_count: _Count
    fps: Annotated[float, Meta(gt=0)]

    @property
    def short_side(self) -> float:
        return min(self.width, self.height)

    @property
    def seconds(self) -> float:
        return self.frame_count / self.fps


def facts_of(row: Row) -> VideoFacts:
    """Every scored row states them. Raises ValueError for one that does not."""
    return msgspec.convert(row.details, VideoFacts)


def facts_by_case(contents: Contents) -> dict[str, set[VideoFacts]]:
    """For each case with a score. Its rows all state the same, unless they were edited."""
    facts = defaultdict(set)
    for row in contents.rows:
        if row.status == "ok":
            facts[row.sample_id].add(facts_of(row))
    return dict(facts)


def pixel_digests(rows: Iterable[Row]) -> dict[str, tuple[str, ...]]:
    """By sample_id, the digests of the frames that its scored rows saw."""
    digests = defaultdict(list)
    for row in rows:
        if row.status == "ok" and "pixels_sha256" in row.details:
            digests[row.sample_id].append(f"{row.metric} {row.details['pixels_sha256']}")
    return {sample_id: tuple(each) for sample_id, each in digests.items()}


def repeated_videos(contents: Contents) -> dict[str, str]:
    """Each case whose file or decoded pixels are those of an earlier case, with the first such case."""
    pixels, first_with, repeats = pixel_digests(contents.rows), dict[object, str](), {}
    # A suite may list a prompt twice, and then its videos may serve both lines.
    lines: dict[str | None, int] = {}
    for case in contents.cases:
        if (line := case.fields.get(SUITE_LINE)) and lines.setdefault(case.prompt, line) != line:
            continue
        marks = [mark for mark in (case.inputs.get("video"), pixels.get(case.sample_id)) if mark]
        original = next((first_with[mark] for mark in marks if mark in first_with), case.sample_id)
        first_with.update(dict.fromkeys(marks, original))
        if original != case.sample_id:
            repeats[case.sample_id] = original
    return repeats


def unlike_footage(entries: Mapping[str, Contents]) -> list[str]:
    """A sentence for each of size, length and rate in which the named entries' videos differ."""
    facts = {
        name: [each for stated in facts_by_case(contents).values() for each in stated]
        for name, contents in sorted(entries.items())
    }
    aspects = {
        "size": lambda video: (video.width * video.height, f"{video.width}x{video.height}"),
        "length": lambda video: (video.seconds, f"{video.seconds:.3g} s"),
        "frame rate": lambda video: (video.fps, f"{video.fps:.4g} fps"),
    }
    notes = []
    for aspect, measure in aspects.items():
        measured = {name: sorted(map(measure, videos)) for name, videos in facts.items() if videos}
        marks = [[values[place][0] for values in measured.values()] for place in (0, -1)]
        marks.append([values[len(values) // 2][0] for values in measured.values()])
        if any(max(mark, default=0) >= _ALIKE * min(mark, default=1) for mark in marks):
            spans = {
                name: " to ".join(dict.fromkeys((each[0][1], each[-1][1]))) for name, each in measured.items()
            }
            listed = "; ".join(f"{name}: {span}" for name, span in spans.items())
            notes.append(f"The videos differ in {aspect}, which moves scores by itself ({listed}).")
    return notes
