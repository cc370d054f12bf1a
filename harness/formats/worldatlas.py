"""WorldAtlas's `per_sample_scores.jsonl`."""

from collections.abc import Iterator
from typing import Any

import msgspec

from harness.attest.result import Result
from harness.errors import InputError
from harness.formats.claims import FAILED, NOT_APPLICABLE, Claim, claim_from_json
from harness.results.rows import Row

_TAGS = ("suite", "style", "environment", "scene", "motion_category")


class _Metric(msgspec.Struct):
    raw: Any  # Some metrics hold an object here.
    eligibility_status: str | None = None
    error: Any = None


class _Sample(msgspec.Struct):
    sample_id: str
    metrics: dict[str, _Metric]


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
        else:
            yield claim_from_json(name, metric.raw, where, sample_id=sample.sample_id)


def normalized(row: Row) -> float | None:
    """WorldAtlas's reports put background consistency on another scale than its leaderboard does."""
    value: float | None = row.details.get("report_normalized", row.score)
    return value


def per_sample_scores(result: Result) -> bytes:
    contents, lines = result.contents, []
    for case, *rows in zip(contents.cases, *contents.rows_by_metric.values(), strict=True):
        missing = all(row.status == "missing" for row in rows)
        metrics = {
            row.metric: {
                "raw": row.raw,
                "normalized": normalized(row),
                "backend": "worldatlas-harness",
                "details": row.details | {"protocol_digest": contents.ids[row.metric].digest},
                "protocol_name": row.protocol,
                "eligibility_status": "not_applicable"
                if row.status == "not_applicable"
                else "diagnostic"
                if contents.metric(row.metric).clips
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
