"""What a report's scripts are given. Pictures, curves and prompts each have a budget, so the page stays small."""

import base64
import gzip
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import msgspec

from harness.pages.rendering import STATUS_NAMES
from harness.results.cautions import Caution, cautions_on
from harness.results.contents import Contents, overlay_name
from harness.results.curves import Series, series_of, worst_moment
from harness.results.examples import examples_of, frame_name, frames_shown
from harness.results.labels import FigureLabel
from harness.results.rows import CaseRecord, Row

_POINTS_IN_ALL = 2_000_000
_POINTS_OF_A_CURVE = (8, 300)  # the least and the most
_LEVELS, _LOWEST_LEVEL = 90, ord("#")  # Each point is one character. `curve.js` reads them.
_CHARACTERS_IN_ALL = 4_000_000  # of the prompts, and again of the tags
_LEAST_CHARACTERS = 100
_OVERLAYS = 24  # at each end of a metric
_PICTURE_BYTES_IN_ALL = 8 << 20
_CASES_IN_A_PART = 500  # A click unpacks one part.


def report_data(
    contents: Contents, metrics: Mapping[str, FigureLabel], cautions: Sequence[Caution]
) -> dict[str, Any]:
    cases, rows = contents.cases, [contents.rows_by_metric[name] for name in metrics]
    places = {case.sample_id: place for place, case in enumerate(cases)}
    columns = {name: column for column, name in enumerate(metrics)}
    prompts, prompt_of = _pooled(case.prompt or "" for case in cases)
    tags, tags_of = _pooled(
        "\n".join(f"{tag}: {value}" for tag, values in case.tags.items() for value in values)
        for case in cases
    )
    views = RowViews(contents)
    examples = [
        [[[places[row.sample_id], views.of(row)] for row in end] for end in examples_of(contents, name)]
        for name in metrics
    ]
    details = [
        {"video": case.video, "rows": list(map(views.of, own))}
        for case, *own in zip(cases, *rows, strict=True)
    ]
    return {
        "metrics": [label.title for label in metrics.values()],
        "statuses": STATUS_NAMES,
        "prompts": prompts,
        "tags": tags,
        "cases": [
            [case.sample_id, prompt, own_tags, *map(_cell, own)]
            for case, prompt, own_tags, *own in zip(cases, prompt_of, tags_of, *rows, strict=True)
        ],
        "cautions": [
            {
                "metrics": [columns[name] for name in each.metrics],
                "cases": [places[name] for name in each.videos],
            }
            for each in cautions
        ],
        "examples": examples,
        "pictures": views.pictures,
        "partSize": _CASES_IN_A_PART,
        "parts": [
            _as_text(
                gzip.compress(msgspec.json.encode(details[start : start + _CASES_IN_A_PART]), 6, mtime=0)
            )
            for start in range(0, len(details), _CASES_IN_A_PART)
        ],
    }


class RowViews:
    """What the page shows of each row, and the pictures to which those views refer."""

    def __init__(self, contents: Contents) -> None:
        self._contents = contents
        self._cases = {case.sample_id: case for case in contents.cases}
        least, most = _POINTS_OF_A_CURVE
        scored = sum(row.status == "ok" for row in contents.rows)
        self._points = max(least, min(most, _POINTS_IN_ALL // (scored or 1)))
        self.pictures: dict[str, str] = {}
        self._room = _PICTURE_BYTES_IN_ALL
        self._examples: dict[tuple[str, str], dict[str, Any]] = {}
        for name in contents.protocols:
            worst, best = examples_of(contents, name)
            for row in (*worst, *best):
                self._examples[row.sample_id, name] = self._example(row, self._cases[row.sample_id])
        for name in contents.protocols if contents.overlays else ():
            worst, best = examples_of(contents, name, _OVERLAYS)
            for row in (*worst, *best):
                self._embed(overlay_name(row.sample_id, name), contents.overlays)

    def of(self, row: Row) -> dict[str, Any]:
        if row.status != "ok":
            return {"reason": row.reason}
        view = self._examples.get((row.sample_id, row.metric)) or self._view(row, self._points)
        if self._contents.overlays and (name := overlay_name(row.sample_id, row.metric)) in self.pictures:
            return view | {"overlay": name}
        return view

    def _example(self, row: Row, case: CaseRecord) -> dict[str, Any]:
        self._embed(overlay_name(row.sample_id, row.metric), self._contents.overlays)
        named = [(number, frame_name(case, number)) for number in frames_shown(self._contents, row)]
        frames = [(number, name) for number, name in named if self._embed(name, self._contents.frames)]
        return self._view(row, _POINTS_OF_A_CURVE[1]) | {"frames": frames}

    def _view(self, row: Row, points: int) -> dict[str, Any]:
        metric, count = self._contents.metrics[row.metric], row.details["frame_count"]
        view = {"count": count, "fps": row.details["fps"], "cautions": cautions_on(row, metric)}
        if series := series_of(row, metric):
            view |= {"curve": _packed(series, points), "moment": worst_moment(series, count).frame}
        return view

    def _embed(self, name: str, source: Mapping[str, bytes]) -> bool:
        if name not in self.pictures and name in source and len(source[name]) <= self._room:
            self._room -= len(source[name])
            self.pictures[name] = _as_text(source[name])
        return name in self.pictures


def _packed(series: Series, points: int) -> dict[str, Any]:
    """Evenly spaced points from the first frame to the last. Each has the worst value near it, so no spike is lost."""
    low, high = min(series.values), max(series.values)
    first, last = min(series.frames), max(series.frames)
    count = min(points, last - first + 1)
    across, up = (count - 1) / (last - first or 1), (_LEVELS - 1) / (high - low if high - low > 1e-30 else 1)
    levels = bytearray(b" " * count)
    pairs = zip(series.values, series.frames, strict=True)
    for value, frame in sorted(pairs, reverse=not series.worst_is_highest):
        levels[round((frame - first) * across)] = _LOWEST_LEVEL + round((value - low) * up)
    return {
        "label": series.label,
        "worstIsHighest": series.worst_is_highest,
        "span": (first, last),
        "range": (float(f"{low:.4g}"), float(f"{high:.4g}")),
        "levels": levels.decode(),
        "isThinned": count < min(len(series.values), last - first + 1),
    }


def _pooled(texts: Iterable[str]) -> tuple[list[str], list[int]]:
    """The distinct texts, and each text's place among them. Only where there is too much are the longest cut."""
    places: dict[str, int] = {}
    order = [places.setdefault(text, len(places)) for text in texts]
    if sum(map(len, places)) <= _CHARACTERS_IN_ALL:
        return list(places), order
    limit = max(_LEAST_CHARACTERS, _CHARACTERS_IN_ALL // len(places))
    return [text if len(text) <= limit else f"{text[:limit]}…" for text in places], order


def _cell(row: Row) -> float | str | None:
    """Most rows of some protocols are not applicable, so those take the least room."""
    if row.score is not None:
        return round(row.score, 6)
    return None if row.status == "not_applicable" else row.status


def _as_text(content: bytes) -> str:
    return base64.b64encode(content).decode()
