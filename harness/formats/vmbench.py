"""VMBench's `results.json` and `scores.csv`."""

from harness.attest.result import Result
from harness.errors import InputError
from harness.files import pretty_json
from harness.formats.tables import Cell, csv_table

_DIMENSIONS = (
    "perceptible_amplitude",
    "object_integrity",
    "temporal_coherence",
    "motion_smoothness",
    "commonsense_adherence",
)
_PROMPT_FIELDS = ("subject", "subject_noun", "place", "action")


def _keys(result: Result) -> dict[str, str]:
    """VMBench's key for each of its metrics in the result."""
    keys = {
        f"vmbench_{name}": f"{name}_score"
        for name in _DIMENSIONS
        if f"vmbench_{name}" in result.summary.metrics
    }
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
    if total := result.summary.totals.get("vmbench_total"):
        means["Total Score"] = total.value
    rows: list[tuple[Cell, ...]] = [(name, 100 * mean) for name, mean in means.items() if mean is not None]
    return csv_table(("Metric", "Average Score"), rows).encode()
