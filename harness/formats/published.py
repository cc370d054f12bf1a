"""Read numbers that were never signed: WorldAtlas's rows, VBench's result file, or a CSV of means."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

from harness.errors import InputError
from harness.formats.export import VBENCH_PER_VIDEO_FACTORS, VBENCH_PREFIX
from harness.inputs import user_files

_MODEL_COLUMNS = ("model", "model_name")
_VALUE_COLUMNS = ("mean", "score", "value")
_NUMBER = re.compile(r"(?P<whole>[-+]?[0-9]*)(?:[.,](?P<decimals>[0-9]+))?\s*(?P<percent>%)?")
_COARSEST_ROUNDING = 0.005


@dataclass(frozen=True)
class Claim:
    """A case's raw value (or None, for not applicable), or a mean of scores."""

    metric: str
    value: float | None
    sample_id: str | None = None
    video_path: str | None = None
    suite: str | None = None  # a mean from WorldAtlas's leaderboard.csv, on its report scale
    rounding: float = 0.0  # half of the last digit printed
    unreadable: str | None = None  # an error, should this turn out to be one of our metrics

    @property
    def is_mean(self) -> bool:
        return self.sample_id is None and self.video_path is None


class _WorldAtlasMetric(msgspec.Struct):
    raw: float | None
    eligibility_status: str | None = None


class _WorldAtlasRow(msgspec.Struct):
    sample_id: str
    metrics: dict[str, _WorldAtlasMetric]


class _VBenchVideo(msgspec.Struct):
    video_path: str
    video_results: bool | float


def read_claims(path: Path, model: str | None) -> list[Claim]:
    if user_files.is_csv(path):
        return list(_csv_claims(path, model))
    try:
        return list(_worldatlas_claims(path) if path.suffix.lower() == ".jsonl" else _vbench_claims(path))
    except msgspec.ValidationError as error:
        raise InputError(f"{path} is neither WorldAtlas's .jsonl nor VBench's .json: {error}") from None


def _worldatlas_claims(path: Path) -> Iterator[Claim]:
    for where, fields in user_files.read_rows(path):
        try:
            row = msgspec.convert(fields, _WorldAtlasRow)
        except msgspec.ValidationError as error:
            raise InputError(f"{path} {where}: {error}") from None
        for name, metric in row.metrics.items():
            if metric.raw is not None or metric.eligibility_status == "not_applicable":
                yield Claim(name, metric.raw, sample_id=row.sample_id)


def _vbench_claims(path: Path) -> Iterator[Claim]:
    document = user_files.parse_json(user_files.read_text(path), path)
    for dimension, (mean, videos) in msgspec.convert(
        document, dict[str, tuple[float, list[_VBenchVideo]]]
    ).items():
        yield Claim(VBENCH_PREFIX + dimension, mean)
        for video in videos:
            value = video.video_results / VBENCH_PER_VIDEO_FACTORS.get(dimension, 1)
            yield Claim(VBENCH_PREFIX + dimension, value, video_path=video.video_path)


def _csv_claims(path: Path, model: str | None) -> Iterator[Claim]:
    """A row per metric (metric, mean), or a row per model with a column per metric."""
    rows = user_files.read_rows(path, ("metric",), *((column,) for column in _MODEL_COLUMNS))
    models = list(dict.fromkeys(_model_of(row) for _, row in rows))
    if len(models) > 1 and model not in models:
        raise InputError(f"{path} holds several models; choose one with --model-name: {', '.join(models)}")
    for where, row in rows:
        if len(models) > 1 and _model_of(row) != model:
            continue
        if "metric" in row:
            cells = [
                (user_files.column_name(row["metric"]), row[name]) for name in _VALUE_COLUMNS if name in row
            ][:1]
        else:
            cells = [
                (name, text)
                for name, text in row.items()
                if name not in _MODEL_COLUMNS and re.search("[0-9]", text)
            ]
        for name, text in cells:
            suite, _, metric = name.rpartition("__")
            if number := _parse_number(text):
                yield Claim(metric, number[0], suite=suite or None, rounding=number[1])
            elif text not in ("-", "n/a", "N/A"):
                yield Claim(
                    metric,
                    None,
                    suite=suite or None,
                    unreadable=f"{path} {where}: {name} is {text!r}, not a number",
                )


def _model_of(row: dict[str, Any]) -> str:
    return next((row[column].removeprefix("'") for column in _MODEL_COLUMNS if column in row), "")


def _parse_number(text: str) -> tuple[float, float] | None:
    """The value and its rounding. Scores lie between 0 and 1, so a comma can only be a decimal one."""
    match = _NUMBER.fullmatch(text)
    if not match or not re.search("[0-9]", text):
        return None
    decimals, unit = match["decimals"] or "", 100 if match["percent"] else 1
    return float(f"{match['whole']}.{decimals}0") / unit, min(
        0.5 / 10 ** len(decimals) / unit, _COARSEST_ROUNDING
    )
