"""Write results as the original tools do, or as a table of means."""

from collections.abc import Callable, Iterator, Mapping, Sequence

from harness.attest.names import names_apart
from harness.attest.result import Result
from harness.errors import InputError
from harness.formats import vbench, vmbench, worldatlas
from harness.formats.latex import latex_table
from harness.formats.markdown import markdown_paper_table
from harness.formats.paper_table import TableStyle, paper_table
from harness.formats.tables import Cell, csv_table
from harness.results.contents import require_same_protocols
from harness.results.sections import summary_to_show

_ORIGINALS: dict[str, Callable[[Result], bytes]] = {
    "worldatlas": worldatlas.per_sample_scores,
    "vbench": vbench.eval_results,
    "vbench-zip": vbench.submission,
    "vmbench-results": vmbench.results_json,
    "vmbench-scores": vmbench.scores_csv,
}
_FOR_PAPERS = {"markdown": markdown_paper_table, "latex": latex_table}
_CSV_HEADER = (
    *("model", "metric", "mean", "low", "high", "complete"),
    *("ok", "not_applicable", "error", "missing", "protocol", "protocol_sha256", "clusters"),
)


def export_results(
    results: Sequence[Result], form: str, rename: Mapping[str, str], style: TableStyle
) -> bytes:
    if form not in (forms := [*_ORIGINALS, "csv", *_FOR_PAPERS]):
        raise InputError(f"no export format {form}; they are {', '.join(forms)}")
    if style != TableStyle() and form not in _FOR_PAPERS:
        raise InputError("digits, percent and intervals apply only to latex and markdown")
    require_same_protocols("export", ((str(result.path), result.contents) for result in results))
    if form in _ORIGINALS:
        if len(results) != 1 or rename:
            raise InputError(f"the {form} format holds one result, under the name that it was signed with")
        if form != "worldatlas" and not results[0].is_whole:
            raise InputError(
                f"{results[0].path} is incomplete or one shard, which the {form} format cannot show"
            )
        return _ORIGINALS[form](results[0])
    names = names_apart(results, rename)
    if form == "csv":
        rows = (row for result, name in zip(results, names, strict=True) for row in _csv_rows(result, name))
        return csv_table(_CSV_HEADER, rows).encode()
    return _FOR_PAPERS[form](paper_table(results, names, style)).encode()


def _csv_rows(result: Result, model: str) -> Iterator[Sequence[Cell]]:
    complete = str(result.is_whole).lower()
    digests = {each.name: each.digest for each in result.contents.distinct_protocols}
    summary = summary_to_show(result.contents, result.summary)
    for name, each in summary.metrics.items():
        counts = (each.counts.ok, each.counts.not_applicable, each.counts.error, each.counts.missing)
        source = (each.protocol, digests[each.protocol], each.clusters)
        yield model, name, each.mean, *(each.interval or (None, None)), complete, *counts, *source
    for name, total in summary.totals.items():
        source = (total.protocol, digests[total.protocol], total.clusters)
        yield model, name, total.value, *(total.interval or (None, None)), complete, *[None] * 4, *source
