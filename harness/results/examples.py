"""Each metric's worst and best videos, and the frames that a result keeps of them."""

from collections import defaultdict
from typing import NamedTuple

from harness.results.contents import Contents, overlay_name
from harness.results.curves import series_of, worst_moment
from harness.results.rows import CaseRecord, Row

EXAMPLES = 3  # at each end of a metric
FRAMES_FOLDER = "frames/"


class Examples(NamedTuple):
    """Each list starts with its most extreme row."""

    worst: list[Row]
    best: list[Row]


def examples_of(contents: Contents, metric: str, count: int = EXAMPLES) -> Examples:
    """The order is total, so the examples of a merged result are among those of its parts."""
    sign = 1 if contents.metric(metric).higher_is_better else -1
    rows = [row for row in contents.rows_by_metric[metric] if row.status == "ok"]
    rows.sort(key=lambda row: (sign * (row.score or 0), row.sample_id))
    worst = min(count, (len(rows) + 1) // 2)
    return Examples(rows[:worst], rows[worst:][::-1][:count])


def frames_shown(contents: Contents, row: Row) -> list[int]:
    """Those at the worst moment, or else the first, middle and last. A rule's own drawing takes their place."""
    if overlay_name(row.sample_id, row.metric) in contents.overlays:
        return []
    count = row.details["frame_count"]
    series = series_of(row, contents.metric(row.metric))
    return worst_moment(series, count).shown if series else sorted({0, count // 2, count - 1})


def frame_name(case: CaseRecord, number: int) -> str:
    """The name depends on the video's content, so metrics share a frame and no other video can inherit it."""
    return f"{FRAMES_FOLDER}{case.inputs.get('video', '')[:32]}-{number}.jpg"


def wanted_frames(contents: Contents) -> dict[str, dict[int, str]]:
    """By sample_id, the number and the name of each frame that the examples show."""
    cases = {case.sample_id: case for case in contents.cases}
    wanted = defaultdict[str, dict[int, str]](dict)
    for metric in contents.protocols:
        worst, best = examples_of(contents, metric)
        for row in (*worst, *best):
            for number in frames_shown(contents, row):
                wanted[row.sample_id][number] = frame_name(cases[row.sample_id], number)
    return dict(wanted)


def kept_frames(contents: Contents) -> dict[str, bytes]:
    """The result's frames, without those that a merge or a rerun has pushed out of the examples."""
    if not contents.frames:
        return {}
    names = {name for frames in wanted_frames(contents).values() for name in frames.values()}
    return {name: contents.frames[name] for name in sorted(names & contents.frames.keys())}
