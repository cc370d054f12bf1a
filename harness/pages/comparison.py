"""The page that `compare` writes."""

import base64
import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

from harness.errors import InputError
from harness.files import write_atomically
from harness.pages.rendering import is_our_page, render
from harness.results.compare import Compared, Comparison, Standing, compared_figures
from harness.results.contents import Contents, overlay_name
from harness.results.curves import Series, series_of, worst_moment
from harness.results.examples import frame_name
from harness.results.rows import CaseRecord, Row

_MARK = b'<body>\n<main>\n<h1 id="comparison">'  # It tells this page from a report or a board.
_CASES = 3  # for each metric
_MOST_SIDES = 4  # Of more results, a case shows its best and its worst.
_MOST_POINTS = 200  # of a curve
Point = tuple[float, float]  # as shares of a plot's width and height


class Trend(NamedTuple):
    """A figure across the results, in their order."""

    low: float
    high: float
    means: list[Point]
    intervals: list[tuple[float, float, float]]  # across, and then both ends


class Side(NamedTuple):
    """One result's video of a case."""

    model: str
    score: float
    curve: list[Point]
    seconds: float  # of its worst moment
    video: str  # its address from the page, if the user gave its folder
    picture: str  # a JPEG in base64, if the result holds that frame


class Contrast(NamedTuple):
    case: CaseRecord
    sides: list[Side]
    curve_label: str | None


def write_comparison(
    page: Path, comparison: Comparison, views: Sequence[Contents], videos: Sequence[Path]
) -> None:
    """`videos` has each result's folder of videos, or none. An earlier comparison is replaced, and nothing else is."""
    if os.path.lexists(page) and not (is_our_page(page) and _MARK in page.read_bytes()):
        raise InputError(f"{page} exists and is not a comparison; choose another name for the page")
    folders = [os.path.relpath(each, page.absolute().parent) for each in videos] or [""] * len(views)
    figures = list(compared_figures(views))
    text = render(
        "comparison.html",
        comparison=comparison,
        figures=figures,
        trends={key: _trend(each) for key, each in comparison.standings.items() if each.means},
        contrasts={each.key: _contrasts(each, folders) for each in figures if not each.label.is_total},
        has_videos=bool(videos),
        protocols=[each.id for each in views[0].distinct_protocols],
    )
    write_atomically(page, text.encode())


def _trend(standing: Standing) -> Trend:
    ends = [end for interval in standing.intervals for end in interval or ()]
    low, high = min(standing.means + ends), max(standing.means + ends)
    across = [place / (len(standing.means) - 1) for place in range(len(standing.means))]
    return Trend(
        low,
        high,
        [(x, _share(mean, low, high)) for x, mean in zip(across, standing.means, strict=True)],
        [
            (x, _share(interval[0], low, high), _share(interval[1], low, high))
            for x, interval in zip(across, standing.intervals, strict=True)
            if interval
        ],
    )


def _share(value: float, low: float, high: float) -> float:
    return (value - low) / (high - low) if high > low else 0.5


def _contrasts(compared: Compared, folders: Sequence[str]) -> list[Contrast]:
    """The cases whose scores lie furthest apart."""
    scores = [
        {row.sample_id: row.score for row in each.rows_by_metric[compared.name] if row.score is not None}
        for each in compared.views
    ]
    by_case = {
        case: [each[case] for each in scores] for case in scores[0] if all(case in each for each in scores)
    }
    gaps = {case: gap for case, found in by_case.items() if (gap := max(found) - min(found))}
    widest = sorted(gaps, key=lambda case: -gaps[case])[:_CASES]
    return [_contrast(compared, case, by_case[case], folders) for case in widest]


def _contrast(compared: Compared, sample_id: str, scores: list[float], folders: Sequence[str]) -> Contrast:
    places = range(len(scores))
    shown = places if len(scores) <= _MOST_SIDES else sorted(scores.index(end(scores)) for end in (min, max))
    views = {place: compared.views[place] for place in shown}
    rows = {place: view.rows_by_key[sample_id, compared.name] for place, view in views.items()}
    cases = {
        place: next(each for each in view.cases if each.sample_id == sample_id)
        for place, view in views.items()
    }
    curves = {place: series_of(rows[place], view.metric(compared.name)) for place, view in views.items()}
    values = [value for curve in curves.values() if curve for value in curve.values]
    sides = []
    for place, view in views.items():
        row, case, curve, folder = rows[place], cases[place], curves[place], folders[place]
        moment = worst_moment(curve, row.details["frame_count"]).frame if curve else 0
        picture = view.overlays.get(overlay_name(sample_id, row.metric)) or view.frames.get(
            frame_name(case, moment)
        )
        sides.append(
            Side(
                view.model.name,
                scores[place],
                _points(curve, row, min(values), max(values)) if curve else [],
                moment / row.details["fps"],
                folder and quote(os.fsencode(f"./{folder}/{case.video}")),
                base64.b64encode(picture or b"").decode(),
            )
        )
    return Contrast(cases[shown[0]], sides, next((curve.label for curve in curves.values() if curve), None))


def _points(curve: Series, row: Row, low: float, high: float) -> list[Point]:
    """Where a long curve is thinned, each point is the worst near it."""
    pairs = sorted(zip(curve.frames, curve.values, strict=True))
    step, worst = -(-len(pairs) // _MOST_POINTS), max if curve.worst_is_highest else min
    kept = (
        worst(pairs[start : start + step], key=lambda pair: pair[1]) for start in range(0, len(pairs), step)
    )
    return [
        (_share(frame, 0, row.details["frame_count"] - 1), _share(value, low, high)) for frame, value in kept
    ]
