"""The board as files: a static site, CSV and JSON."""

from collections.abc import Sequence

from harness.attest.result import Result
from harness.board.board import Board
from harness.files import pretty_json
from harness.formats.tables import Cell, csv_table
from harness.pages.rendering import render
from harness.pages.report import render_report

BOARD_JSON = "leaderboard.json"
_HEADER = (
    "metric",
    "rank",
    "model",
    "mean",
    "low",
    "high",
    "scored",
    "not_applicable",
    "assurance",
    "result",
    "protocol",
    "protocol_sha256",
)


def site_files(board: Board, results: Sequence[Result]) -> dict[str, bytes]:
    """Each report is drawn again from the verified rows: a submitter's own HTML is never served."""
    entries = {entry.result: entry for entry in board.entries}
    rows: list[Sequence[Cell]] = [
        (
            ranking.metric,
            place.rank,
            place.model,
            place.mean,
            *(place.interval or (None, None)),
            place.scored,
            place.not_applicable,
            entries[place.result].assurance,
            place.result,
            ranking.protocol.name,
            ranking.protocol.digest,
        )
        for ranking in board.rankings
        for place in ranking.places
    ]
    return {
        "reports/index.html": b'<!doctype html><meta http-equiv="refresh" content="0; url=../index.html">\n',
        **{
            f"reports/{each.digest}.html": render_report(each.contents, each.summary).encode()
            for each in results
        },
        "index.html": render("leaderboard.html", board=board, entries=entries).encode(),
        "leaderboard.csv": csv_table(_HEADER, rows).encode(),
        BOARD_JSON: pretty_json(board),
    }
