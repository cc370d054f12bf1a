"""A result as the folder that `worldatlas evaluate` writes, and as a row of WorldAtlas's leaderboard."""

import statistics
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping

from harness.attest.result import Result
from harness.errors import InputError
from harness.files import Record, pretty_json
from harness.formats.tables import csv_table
from harness.formats.worldatlas import normalized, per_sample_scores
from harness.formats.worldatlas_columns import (
    COLUMNS,
    DYNAMIC,
    STATIC,
    SUITE_SIZES,
    SUITES,
    columns_of,
    is_diagnostic,
    suite_of,
)
from harness.protocol.shipped import Standing, load_with_included, standing
from harness.results.contents import Contents
from harness.results.formatting import counted, some
from harness.results.groups import only_cases
from harness.results.rows import Row

_BOARD_PROTOCOL = "worldatlas_board_v1"
BOARD_ROW = "leaderboard-results.json"
Means = dict[str, dict[str, float]]  # by suite, and then by metric or dimension


class Cell(Record, frozen=True):
    """What lies behind one score. The first three have the names that WorldAtlas gives them."""

    numeric_count: int
    expected_count: int
    excluded_count: int
    failed_count: int  # of the excluded ones; the others are not applicable
    cautions: dict[str, int]  # for each of the metric's cautions, the cases that have it
    protocol: str
    protocol_sha256: str
    standing: Standing


class BoardRow(Record, frozen=True):
    """One model on one suite. WorldAtlas defines no overall score."""

    model_id: str
    label: str
    full_name: str
    sample_count: int
    overall: None
    scores: dict[str, float]  # on the leaderboard's scale
    score_details: dict[str, Cell]
    not_computed: list[str]
    notes: list[str]
    result: str  # the digest of the signed result


def report_files(result: Result, rows: Mapping[str, BoardRow]) -> dict[str, bytes]:
    """The four files that WorldAtlas's README names, the means of its diagnostic metrics, and the board's rows."""
    official, diagnostic = _report_means(result.contents)
    cells = dict(
        sorted((f"{suite}__{name}", mean) for suite in official for name, mean in official[suite].items())
    )
    model = result.summary.model
    board = {"schema_version": 1, "suites": {suite: {"models": {model: row}} for suite, row in rows.items()}}
    return {
        "per_sample_scores.jsonl": per_sample_scores(result),
        "per_metric_summary.json": pretty_json(official),
        "per_dimension_summary.json": pretty_json(
            {suite: _dimensions(official[suite]) for suite in official}
        ),
        "diagnostic_metric_summary.json": pretty_json(diagnostic),
        "leaderboard.csv": csv_table(["model_name", *cells], [[model, *cells.values()]]).encode(),
        BOARD_ROW: pretty_json(board),
    }


def board_rows(result: Result) -> dict[str, BoardRow]:
    """By suite. A cell is the plain mean of its own suite's scores, and a metric without a score has no cell."""
    contents, model, found = result.contents, result.summary.model, {}
    if contents.shard:
        raise InputError(f"{result.path} is one shard; merge the shards first")
    sizes = Counter(map(suite_of, contents.cases))
    for suite, metrics in _columns(contents).items():
        scores = _means({name: [row.score for row in rows] for name, rows in metrics.items()})
        cells = {name: _cell(contents, name, rows) for name, rows in metrics.items()}
        absent = [name for name in columns_of(suite) if name not in scores]
        notes = _notes(suite, sizes[suite], cells, absent)
        found[suite] = BoardRow(
            model, model, model, sizes[suite], None, scores, cells, absent, notes, result.digest
        )
    if not any(row.scores for row in found.values()):
        raise InputError(f"{result.path} has no score for a column of WorldAtlas; run -p {_BOARD_PROTOCOL}")
    return found


def _columns(contents: Contents) -> dict[str, dict[str, list[Row]]]:
    """Each suite's rows of the metrics that WorldAtlas has."""
    found = {}
    for suite in sorted(set(map(suite_of, contents.cases))):
        rows = only_cases(
            contents, [case for case in contents.cases if suite_of(case) == suite]
        ).rows_by_metric
        found[suite] = {name: rows[name] for name in COLUMNS if name in rows}
    return found


def _means(values: Mapping[str, Iterable[float | None]]) -> dict[str, float]:
    numbers = {name: [value for value in each if value is not None] for name, each in values.items()}
    return {name: statistics.fmean(each) for name, each in numbers.items() if each}


def _report_means(contents: Contents) -> tuple[Means, Means]:
    """Those of the official metrics and those of the diagnostic ones, on the reports' scale."""
    official: Means = defaultdict(dict)
    diagnostic: Means = defaultdict(dict)
    for suite, metrics in _columns(contents).items():
        for name, mean in _means({name: map(normalized, rows) for name, rows in metrics.items()}).items():
            (diagnostic if is_diagnostic(name, suite) else official)[suite][name] = round(mean, 4)
    return official, diagnostic


def _dimensions(means: Mapping[str, float]) -> dict[str, float]:
    """WorldAtlas averages the means after it has rounded them."""
    members = defaultdict(list)
    for name, mean in means.items():
        members[COLUMNS[name].dimension].append(mean)
    return {dimension: round(sum(each) / len(each), 4) for dimension, each in sorted(members.items())}


def _cell(contents: Contents, name: str, rows: list[Row]) -> Cell:
    scored, protocol = sum(row.status == "ok" for row in rows), contents.protocols[name]
    cautions = Counter(key for row in rows for key in contents.metric(name).cautions if row.details.get(key))
    return Cell(
        numeric_count=scored,
        expected_count=len(rows),
        excluded_count=len(rows) - scored,
        failed_count=sum(row.status in ("error", "missing") for row in rows),
        cautions=dict(cautions),
        protocol=protocol.name,
        protocol_sha256=protocol.digest,
        standing=standing(protocol),
    )


def _notes(suite: str, size: int, cells: Mapping[str, Cell], absent: list[str]) -> list[str]:
    """Each way in which the row and the reports are less than those of a whole run of WorldAtlas."""
    partial = sorted({COLUMNS[name].dimension for name in absent if not is_diagnostic(name, suite)})
    board_digests = {each.digest for each in load_with_included(_BOARD_PROTOCOL)}
    lists = {
        "Not computed: {}.": absent,
        "In per_dimension_summary.json, these means lack metrics, and so are not WorldAtlas's: {}.": partial,
        "Drafts, whose weights have no digest on record: {}.": [
            name for name, cell in cells.items() if cell.standing == "draft"
        ],
        "Scored under a protocol that is not released, and so not WorldAtlas's numbers: {}.": [
            name for name, cell in cells.items() if cell.standing == "not released"
        ],
        "Scored under a released protocol that is not the board's, and so not WorldAtlas's numbers: {}.": [
            name
            for name, cell in cells.items()
            if cell.standing == "released" and cell.protocol_sha256 not in board_digests
        ],
        "Cases that are not applicable are left out, which can raise a cell: {}.": [
            f"{name} ({count})"
            for name, cell in cells.items()
            if cell.numeric_count and (count := cell.excluded_count - cell.failed_count)
        ],
    }
    notes = [text.format(", ".join(names)) for text, names in lists.items() if names]
    if failed := [f"{name} ({cell.failed_count})" for name, cell in cells.items() if cell.failed_count]:
        notes.append(f"INCOMPLETE: cases that failed or are missing are left out of {some(failed)}.")
    if suite not in SUITES:
        notes.append(f"WorldAtlas scores no suite of this name. Its main ones are {STATIC} and {DYNAMIC}.")
    if size != SUITE_SIZES.get(suite, size):
        notes.append(f"The row has {counted(size, 'case')}, and the whole suite has {SUITE_SIZES[suite]}.")
    return notes
