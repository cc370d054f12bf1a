"""VMBench's `results.json` and `scores.csv`."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import msgspec

from harness.attest.result import Result
from harness.errors import InputError
from harness.files import pretty_json
from harness.formats.claims import NOT_APPLICABLE, Claim, claim_from_json
from harness.formats.tables import Cell, csv_table

PREFIX = "vmbench_"
TOTAL = "vmbench_total"
METRICS = {  # by VMBench's key
    f"{name}_score": PREFIX + name
    for name in (
        "perceptible_amplitude",
        "object_integrity",
        "temporal_coherence",
        "motion_smoothness",
        "commonsense_adherence",
    )
}
_PROMPT_FIELDS = ("subject", "subject_noun", "place", "action")


class _Entry(msgspec.Struct):
    index: str
    filepath: str | None = None


def entry_claims(fields: dict[str, Any], where: str) -> Iterator[Claim]:
    """One entry of `results.json`. A stage that did not run leaves its key out."""
    try:
        entry = msgspec.convert(fields, _Entry)
    except msgspec.ValidationError as error:
        raise InputError(f"{where} is no entry of VMBench's results.json: {error}") from None
    video: dict[str, Any] = {"sample_id": entry.index, "video_path": entry.filepath}
    for key in filter(fields.__contains__, METRICS):
        if fields[key] is None:
            yield Claim(METRICS[key], NOT_APPLICABLE, **video)
        else:
            yield claim_from_json(METRICS[key], fields[key], where, **video)


def score_claims(rows: list[Claim]) -> list[Claim]:
    """The rows of `scores.csv` under our names.

    Its total is the mean of the rows above it. VMBench's released code leaves the amplitude out of both.
    """
    listed = tuple(METRICS[row.metric] for row in rows if row.metric in METRICS)
    return [
        replace(row, metric=TOTAL, aliases=(), mean_of=listed)
        if row.metric == "total_score"
        else replace(row, metric=METRICS.get(row.metric, row.metric), aliases=())
        for row in rows
    ]


def _keys(result: Result) -> dict[str, str]:
    """VMBench's key for each of its metrics in the result."""
    keys = {metric: key for key, metric in METRICS.items() if metric in result.summary.metrics}
    if not keys:
        raise InputError(f"{result.path} has no vmbench_ metric")
    return keys


def results_json(result: Result) -> bytes:
    keys, rows = _keys(result), result.contents.rows_by_metric
    return pretty_json(
        [
            {"prompt": case.prompt}
            | {field: ", ".join(case.tags.get(field, [])) or None for field in _PROMPT_FIELDS}
            | {"index": case.sample_id, "filepath": case.video}
            | {key: rows[metric][position].raw for metric, key in keys.items()}
            for position, case in enumerate(result.contents.cases)
        ]
    )


def scores_csv(result: Result) -> bytes:
    """There is no total unless all five are there."""
    means = {key: result.summary.metrics[metric].mean for metric, key in _keys(result).items()}
    if total := result.summary.totals.get(TOTAL):
        means["Total Score"] = total.value
    rows: list[tuple[Cell, ...]] = [(name, 100 * mean) for name, mean in means.items() if mean is not None]
    return csv_table(("Metric", "Average Score"), rows).encode()
