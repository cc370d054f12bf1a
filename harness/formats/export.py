"""Write results as the original tools do, or as a table of means."""

from collections.abc import Sequence
from typing import Any

import msgspec

from harness.attest.names import distinct_names
from harness.attest.result import Result
from harness.errors import InputError
from harness.files import pretty_json
from harness.formats import vmbench
from harness.formats.tables import Cell, csv_table, latex_table, markdown_table
from harness.results.contents import require_same_protocols
from harness.results.formatting import number, span
from harness.results.rows import Row

VBENCH_PREFIX = "vbench_"
VBENCH_PER_VIDEO_FACTORS = {"imaging_quality": 100}  # VBench divides only the overall mean
_WORLDATLAS_TAGS = ("suite", "style", "environment", "scene", "motion_category")


def export_results(results: Sequence[Result], form: str) -> bytes:
    require_same_protocols("export", ((str(result.path), result.contents) for result in results))
    originals = {
        "worldatlas": _worldatlas,
        "vbench": _vbench,
        "vmbench-results": vmbench.results_json,
        "vmbench-scores": vmbench.scores_csv,
    }
    if form in originals:
        if len(results) != 1:
            raise InputError(f"the {form} format holds one result")
        if form != "worldatlas" and not _is_whole(results[0]):
            raise InputError(
                f"{results[0].path} is incomplete or one shard, which the {form} format cannot show"
            )
        return originals[form](results[0])
    if form == "csv":
        return _csv(results).encode()
    if form not in ("markdown", "latex"):
        raise InputError(f"no export format {form}; they are {', '.join(originals)}, csv, markdown and latex")
    return (markdown_table if form == "markdown" else latex_table)(*_means(results)).encode()


def worldatlas_normalized(row: Row) -> float | None:
    """WorldAtlas's reports put background consistency on another scale than its leaderboard does."""
    normalized: float | None = row.details.get("report_normalized", row.score)
    return normalized


def _worldatlas(result: Result) -> bytes:
    contents, lines = result.contents, []
    for case, *rows in zip(contents.cases, *contents.rows_by_metric.values(), strict=True):
        missing = all(row.status == "missing" for row in rows)
        metrics = {
            row.metric: {
                "raw": row.raw,
                "normalized": worldatlas_normalized(row),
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
            | {tag: ", ".join(case.tags.get(tag, [])) or None for tag in _WORLDATLAS_TAGS}
            | {
                "metrics": {} if missing else metrics,
                "error": "missing prediction" if missing else None,
                "input_fingerprint": case.inputs.get("video"),
            }
        )
    return msgspec.json.Encoder().encode_lines(lines)


def _vbench(result: Result) -> bytes:
    contents, dimensions = result.contents, dict[str, Any]()
    for metric, rows in contents.rows_by_metric.items():
        if metric.startswith(VBENCH_PREFIX):
            dimension = metric.removeprefix(VBENCH_PREFIX)
            factor = VBENCH_PER_VIDEO_FACTORS.get(dimension, 1)
            videos = [
                {
                    "video_path": case.video,
                    "video_results": bool(row.score) if dimension == "dynamic_degree" else row.score * factor,
                }
                for case, row in zip(contents.cases, rows, strict=True)
                if row.score is not None
            ]
            dimensions[dimension] = [result.summary.metrics[metric].mean, videos]
    if not dimensions:
        raise InputError(f"{result.path} has no {VBENCH_PREFIX} metric")
    return pretty_json(dimensions)


def _is_whole(result: Result) -> bool:
    return result.complete and not result.contents.shard


def _csv(results: Sequence[Result]) -> str:
    header = (
        "model",
        "metric",
        "mean",
        "low",
        "high",
        "complete",
        "ok",
        "not_applicable",
        "error",
        "missing",
        "protocol",
        "protocol_sha256",
        "clusters",
    )
    rows: list[Sequence[Cell]] = []
    for result, model in zip(results, distinct_names(results), strict=True):
        complete = str(_is_whole(result)).lower()
        digests = {each.name: each.digest for each in result.contents.distinct_protocols}
        for name, each in result.summary.metrics.items():
            counts = (each.counts.ok, each.counts.not_applicable, each.counts.error, each.counts.missing)
            rows.append(
                (
                    model,
                    name,
                    each.mean,
                    *(each.interval or (None, None)),
                    complete,
                    *counts,
                    each.protocol,
                    digests[each.protocol],
                    each.clusters,
                )
            )
        for name, total in result.summary.totals.items():
            rows.append(
                (
                    model,
                    name,
                    total.value,
                    *(total.interval or (None, None)),
                    complete,
                    *[None] * 4,
                    total.protocol,
                    digests[total.protocol],
                    total.clusters,
                )
            )
    return csv_table(header, rows)


def _means(results: Sequence[Result]) -> tuple[list[str], list[list[str]], list[str]]:
    cells = [
        {name: (each.mean, each.interval, each.clusters) for name, each in result.summary.metrics.items()}
        | {name: (each.value, each.interval, each.clusters) for name, each in result.summary.totals.items()}
        for result in results
    ]
    names = list(dict.fromkeys(name for each in cells for name in each))
    rows = []
    for result, model, figures in zip(results, distinct_names(results), cells, strict=True):
        values = (figures.get(name, (None, None, 0)) for name in names)
        means = [
            number(mean) + (f" ({span(interval)}; {clusters})" if interval else "")
            for mean, interval, clusters in values
        ]
        rows.append(
            [
                model + ("" if _is_whole(result) else " (incomplete)"),
                str(result.summary.cases),
                *means,
            ]
        )
    protocols = dict.fromkeys(
        str(each.id) for result in results for each in result.contents.distinct_protocols
    )
    return (
        ["Model", "Cases", *names],
        rows,
        [f"Means, with 95% intervals and their numbers of clusters, under {', '.join(protocols)}."],
    )
