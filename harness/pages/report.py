"""`report.html`: one file that needs no network."""

import base64
from collections.abc import Sequence
from dataclasses import dataclass

from harness.pages.rendering import render
from harness.protocol.shipped import standing
from harness.results.contents import Contents, overlay_name
from harness.results.rows import Row
from harness.results.summary import OverTime, Summary, clip_points

_BINS = 24
_OVERLAYS_PER_END = 100  # the lowest and the highest scores of each metric; more would make the page slow
_CURVES = 40
_FAILURES = 500


@dataclass(frozen=True)
class Histogram:
    low: float
    high: float
    counts: list[int]


@dataclass(frozen=True)
class Curves:
    """Points are shares of the plot's width and height."""

    seconds: float
    low: float
    high: float
    mean: list[tuple[float, float]]
    videos: list[list[tuple[float, float]]]


def render_report(contents: Contents, summary: Summary) -> str:
    rows = contents.rows_by_metric
    unscored = [row for row in contents.rows if row.status != "ok"]
    table = {
        "metrics": list(rows),
        "cases": [
            [case.sample_id, *(row.status if row.score is None else round(row.score, 6) for row in case_rows)]
            for case, *case_rows in zip(contents.cases, *rows.values(), strict=True)
        ],
    }
    return render(
        "report.html",
        contents=contents,
        summary=summary,
        standing=standing,
        table=table,
        histograms={metric: histogram for metric in rows if (histogram := _histogram(rows[metric]))},
        curves={
            metric: _curves(each, rows[metric]) for metric, each in summary.over_time.items() if each.curve
        },
        unscored=sorted(unscored, key=lambda row: row.status == "not_applicable")[:_FAILURES],
        notes=_notes(contents.rows),
        unscored_count=len(unscored),
        overlays={metric: shown for metric in rows if (shown := _overlays(contents, rows[metric]))},
    )


def _notes(rows: Sequence[Row]) -> dict[tuple[str, str], list[str]]:
    """The cases whose score means less than it seems, by metric and reason."""
    notes: dict[tuple[str, str], list[str]] = {}
    for row in rows:
        if "note" in row.details:
            notes.setdefault((row.metric, str(row.details["note"])), []).append(row.sample_id)
    return notes


def _histogram(rows: Sequence[Row]) -> Histogram | None:
    scores = [row.score for row in rows if row.score is not None]
    if not scores:
        return None
    low, high = _extent(scores)
    counts = [0] * _BINS
    for score in scores:
        counts[min(int((score - low) / (high - low) * _BINS), _BINS - 1)] += 1
    return Histogram(low, high, counts)


def _extent(values: Sequence[float]) -> tuple[float, float]:
    low, high = min(values), max(values)
    return (low, high) if high - low > 1e-4 else (low - 0.005, high + 0.005)


def _curves(over_time: OverTime, rows: Sequence[Row]) -> Curves:
    scored = [row for row in rows if row.status == "ok"]
    videos = [clip_points(row) for row in scored[:: -(-len(scored) // _CURVES)]]
    mean = [(point.seconds, point.mean) for point in over_time.curve]
    points = [point for line in (mean, *videos) for point in line]
    seconds, (low, high) = max(time for time, _ in points), _extent([score for _, score in points])
    lines = [
        [(time / seconds, (score - low) / (high - low)) for time, score in line] for line in (mean, *videos)
    ]
    return Curves(seconds, low, high, lines[0], lines[1:])


def _overlays(contents: Contents, rows: Sequence[Row]) -> list[tuple[Row, str]]:
    drawn = [row for row in rows if overlay_name(row.sample_id, row.metric) in contents.overlays]
    drawn.sort(key=lambda row: row.raw or 0)
    del drawn[_OVERLAYS_PER_END:-_OVERLAYS_PER_END]
    return [
        (row, base64.b64encode(contents.overlays[overlay_name(row.sample_id, row.metric)]).decode())
        for row in drawn
    ]
