"""The board as files: a static site, CSV and JSON."""

from collections.abc import Sequence
from pathlib import Path

import msgspec

from harness.attest.folder import claim
from harness.board.board import Board, View
from harness.errors import InputError
from harness.files import Sha256, is_inside, pretty_json, read_document
from harness.formats.tables import Cell, csv_table
from harness.pages.rendering import is_our_page, render
from harness.pages.report import render_report

_JSON, _CSV, _INDEX = "leaderboard.json", "leaderboard.csv", "index.html"
_REDIRECT = {
    "reports/index.html": b'<!doctype html><meta http-equiv="refresh" content="0; url=../index.html">\n'
}
_FIRST_COLUMNS = ("metric", "rank", "model", "mean", "low", "high", "scored", "not_applicable", "assurance")
_HEADER = (
    *_FIRST_COLUMNS,
    "result",
    "protocol",
    "protocol_sha256",
    "worst_rank",
    "clusters",
    "signer",
    "keyid",
)


class _EarlierEntry(msgspec.Struct):
    result: Sha256
    report: str | None = None


class _EarlierBoard(msgspec.Struct):
    """As much of a board of any format as tells it from a stranger's file, and names its reports."""

    format: int
    rankings: list[msgspec.Raw]
    entries: list[_EarlierEntry]
    unranked: list[msgspec.Raw]


def write_site(board: Board, views: Sequence[View], path: Path) -> None:
    """Each report is drawn again from the verified rows: a submitter's own HTML is never served."""
    files = {
        **_REDIRECT,
        **{view.entry.report: render_report(view.contents, view.summary).encode() for view in views},
        _INDEX: render("leaderboard.html", board=board).encode(),
        _CSV: csv_table(_HEADER, _csv_rows(board)).encode(),
        _JSON: pretty_json(board),
    }
    with claim(path) as folder:
        if not (path / _JSON).exists():
            folder.require_empty()
        folder.write(files, _earlier_files(path) if (path / _JSON).exists() else ())


def _earlier_files(path: Path) -> list[str]:
    """Those of the board that is in the folder, unless something else has taken their place."""
    try:
        earlier = read_document(path / _JSON, _EarlierBoard, "a board")
    except InputError:
        raise InputError(
            f"{path / _JSON} is not a board that the harness wrote; choose another folder"
        ) from None
    pages = [_INDEX, *(entry.report or f"reports/{entry.result}.html" for entry in earlier.entries)]
    ours = [_JSON, *(name for name in pages if is_inside(name) and is_our_page(path / name))]
    header = csv_table(_FIRST_COLUMNS, []).rstrip().encode()
    return (
        [*ours, _CSV] if (path / _CSV).is_file() and (path / _CSV).read_bytes().startswith(header) else ours
    )


def _csv_rows(board: Board) -> list[Sequence[Cell]]:
    return [
        (
            ranking.metric,
            place.rank,
            place.model,
            place.mean,
            *(place.interval or (None, None)),
            place.scored,
            place.not_applicable,
            board.entry_of(place).assurance,
            place.result,
            ranking.protocol.name,
            ranking.protocol.digest,
            place.rank_range[1] if place.rank_range else None,
            place.clusters,
            board.entry_of(place).signer,
            place.keyid,
        )
        for ranking in board.rankings
        for place in ranking.places
    ]
