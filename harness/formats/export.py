"""Write results as the original tools do, or as a table of means."""

from collections.abc import Callable, Sequence

from harness.attest.names import distinct_names
from harness.attest.result import Result
from harness.errors import InputError
from harness.formats import vbench, vmbench, worldatlas
from harness.formats.tables import Cell, csv_table, latex_table, markdown_table
from harness.results.contents import require_same_protocols
from harness.results.formatting import number, span
from harness.results.groups import summary_to_show


def export_results(results: Sequence[Result], form: str) -> bytes:
    require_same_protocols("export", ((str(result.path), result.contents) for result in results))
    originals: dict[str, Callable[[Result], bytes]] = {
        "worldatlas": worldatlas.per_sample_scores,
        "vbench": vbench.eval_results,
        "vbench-zip": vbench.submission,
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
        summary = summary_to_show(result.contents, result.summary)
        for name, each in summary.metrics.items():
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
        for name, total in summary.totals.items():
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
        {name: (each.mean, each.interval, each.clusters) for name, each in summary.metrics.items()}
        | {name: (each.value, each.interval, each.clusters) for name, each in summary.totals.items()}
        for summary in (summary_to_show(result.contents, result.summary) for result in results)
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
