"""Read WorldAtlas's scores and means, and write its `per_sample_scores.jsonl`."""

import statistics
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import msgspec

from harness.attest.result import Result
from harness.errors import InputError
from harness.formats.claims import FAILED, NOT_APPLICABLE, Claim, claim_from_json
from harness.formats.worldatlas_columns import SUITES, is_diagnostic, suite_of
from harness.protocol.definition import Metric
from harness.protocol.scale import REPORT_SCORE, Ramp
from harness.results.contents import Contents
from harness.results.rows import Row

_TAGS = ("suite", "style", "environment", "scene", "motion_category")
# WorldAtlas's raw motion smoothness is an object of three numbers. Our row has it as the detail `parts`, and its raw
# value is the mean of their scores. Each one's scale is the setting of its name.
_SMOOTHNESS, _PARTS = "motion_smoothness", ("mse", "ssim", "lpips")
_ROUNDING = 0.00005  # WorldAtlas stores its means to four decimals.


class _Metric(msgspec.Struct):
    raw: Any  # Some metrics hold an object here.
    eligibility_status: str | None = None
    error: Any = None


class _Sample(msgspec.Struct):
    sample_id: str
    metrics: dict[str, _Metric]


class _Model(msgspec.Struct):
    scores: dict[str, Any]


class _Suite(msgspec.Struct):
    models: dict[str, _Model] = {}


class _Board(msgspec.Struct):
    suites: dict[str, _Suite]


def sample_claims(fields: dict[str, Any], where: str) -> Iterator[Claim]:
    """As in WorldAtlas's own means, a value that comes with an error does not count."""
    try:
        sample = msgspec.convert(fields, _Sample)
    except msgspec.ValidationError as error:
        raise InputError(f"{where} is no row of WorldAtlas's per_sample_scores.jsonl: {error}") from None
    for name, metric in sample.metrics.items():
        if metric.eligibility_status == "not_applicable":
            yield Claim(name, NOT_APPLICABLE, sample.sample_id)
        elif metric.raw is None or metric.error:
            yield Claim(name, FAILED, sample.sample_id)
        elif name == _SMOOTHNESS and isinstance(metric.raw, dict):
            yield Claim(name, "unreadable", sample.sample_id, parts=metric.raw)
        else:
            yield claim_from_json(name, metric.raw, where, sample_id=sample.sample_id)


def value_of_parts(parts: Mapping[str, Any], metric: Metric) -> float | str:
    """The raw value that our row would have, if it had these published parts."""
    if not all(name in metric.settings and isinstance(parts.get(name), float) for name in _PARTS):
        return "unreadable"
    return statistics.fmean(
        msgspec.convert(metric.settings[name], Ramp).score(parts[name]) for name in _PARTS
    )


def holds_means(document: Mapping[str, Any]) -> bool:
    """Whether it is WorldAtlas's `leaderboard-results.json`, or one of its summaries by suite and metric."""
    return "suites" in document or any(suite in document for suite in SUITES)


def mean_claims(document: Mapping[str, Any], path: Path, model: str | None) -> list[Claim]:
    on_board = "suites" in document
    try:
        means = (
            _scores_of(msgspec.convert(document, _Board), path, model)
            if on_board
            else msgspec.convert(document, dict[str, dict[str, Any]])
        )
    except msgspec.ValidationError as error:
        raise InputError(f"{path} holds none of WorldAtlas's summaries or boards: {error}") from None
    return [
        claim_from_json(name, mean, f"{path}, {suite}", suite=suite, on_board=on_board, rounding=_ROUNDING)
        for suite, by_metric in means.items()
        for name, mean in by_metric.items()
        if mean is not None
    ]


def _scores_of(board: _Board, path: Path, model: str | None) -> dict[str, dict[str, Any]]:
    names = sorted({name for suite in board.suites.values() for name in suite.models})
    chosen = names[0] if len(names) == 1 else model
    if names and chosen not in names:
        raise InputError(f"{path} holds several models; choose one with --model-name: {', '.join(names)}")
    return {
        name: suite.models[chosen].scores for name, suite in board.suites.items() if chosen in suite.models
    }


def suite_mean(claim: Claim, contents: Contents) -> tuple[float | str, float]:
    """Our mean for the claim's suite and on its scale, or why there is none, and the tolerance of that mean."""
    pairs = zip(contents.cases, contents.rows_by_metric[claim.metric], strict=True)
    rows = [row for case, row in pairs if suite_of(case) == claim.suite]
    if any(row.status in ("error", "missing") for row in rows):
        return "incomplete", 0.0
    values = [each for row in rows if (each := row.score if claim.on_board else normalized(row)) is not None]
    if not values:
        return "no case in this suite", 0.0
    metric = contents.metric(claim.metric)
    slope = metric.scale.slope
    if not claim.on_board and metric.report_scale:
        slope = metric.report_scale.slope
    elif not claim.on_board:  # The released clip_background_v1 has its report scale among its settings.
        slope /= metric.settings.get("report_half_point", 1)
    return statistics.fmean(values), metric.tolerance.across_device_classes * slope


def normalized(row: Row) -> float | None:
    """The score on the scale of WorldAtlas's reports, which for some metrics is not that of its leaderboard."""
    value: float | None = row.details.get(REPORT_SCORE, row.score)
    return value


def per_sample_scores(result: Result) -> bytes:
    contents, lines = result.contents, []
    for case, *rows in zip(contents.cases, *contents.rows_by_metric.values(), strict=True):
        missing = {row.status for row in rows} - {"not_applicable"} == {"missing"}
        metrics = {
            row.metric: {
                "raw": row.details.get("parts", row.raw) if row.metric == _SMOOTHNESS else row.raw,
                "normalized": normalized(row),
                "backend": "worldatlas-harness",
                "details": row.details | {"protocol_digest": contents.ids[row.metric].digest},
                "protocol_name": row.protocol,
                "eligibility_status": "not_applicable"
                if row.status == "not_applicable"
                else "diagnostic"
                if contents.metric(row.metric).clips or is_diagnostic(row.metric, suite_of(case))
                else "official",
                "error": row.reason,
            }
            for row in rows
        }
        lines.append(
            {"sample_id": case.sample_id, "path": None, "prediction_path": case.video}
            | {tag: ", ".join(case.tags.get(tag, [])) or None for tag in _TAGS}
            | {
                "metrics": {} if missing else metrics,
                "error": "missing prediction" if missing else None,
                "input_fingerprint": case.inputs.get("video"),
            }
        )
    return msgspec.json.Encoder().encode_lines(lines)
