"""The board as files: a static site, CSV and JSON."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import msgspec
from msgspec.structs import replace

from harness.attest.folder import claim
from harness.board.admission import Admission
from harness.board.board import View
from harness.board.downloads import archive_name, report_name
from harness.board.front_page import render_front_page
from harness.board.records import Board
from harness.errors import InputError
from harness.files import Sha256, is_inside, pretty_json, read_document, sha256_file
from harness.formats.tables import Cell, csv_table
from harness.pages.rendering import is_our_page
from harness.pages.report import OnBoard, render_report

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
    "frozen_share",
    "not_ranked_because",
    "group",
)


class _EarlierEntry(msgspec.Struct):
    result: Sha256
    report: str | None = None


class _EarlierUnranked(msgspec.Struct):
    report: str | None = None


class _EarlierBoard(msgspec.Struct):
    """As much of a board of any format as tells it from a stranger's file, and names its files."""

    format: int
    rankings: list[msgspec.Raw]
    entries: list[_EarlierEntry]
    unranked: list[_EarlierUnranked]
    downloads: dict[str, str] = {}


def write_site(
    board: Board, admission: Admission, views: Sequence[View], downloads: Mapping[str, bytes], path: Path
) -> None:
    files = {
        **_REDIRECT,
        **_reports(board, admission, views),
        **downloads,
        _INDEX: render_front_page(board).encode(),
        _CSV: csv_table(_HEADER, [*_ranked_rows(board), *_unranked_rows(board)]).encode(),
        _JSON: pretty_json(board),
    }
    with claim(path) as folder:
        if not (path / _JSON).exists():
            folder.require_empty()
        folder.write(files, _earlier_files(path) if (path / _JSON).exists() else ())


def _reports(board: Board, admission: Admission, views: Sequence[View]) -> dict[str, bytes]:
    """Each is drawn again from the verified rows: a submitter's own HTML is never served as a page."""
    pages = {
        entry.report: render_report(contents, summary, OnBoard(board.name, entry.archive, []))
        for entry, contents, summary, _ in views
    }
    for each in admission.refused:
        links = OnBoard(board.name, archive_name(each, admission), each.reasons)
        summary = replace(each.result.summary, model=each.name)
        pages[report_name(each, admission)] = render_report(each.result.contents, summary, links)
    return {name: page.encode() for name, page in pages.items()}


def _earlier_files(path: Path) -> list[str]:
    """Those of the board that is in the folder, unless something else has taken their place."""
    try:
        earlier = read_document(path / _JSON, _EarlierBoard, "a board")
    except InputError:
        raise InputError(
            f"{path / _JSON} is not a board that the harness wrote; choose another folder"
        ) from None
    pages = [_INDEX, *(entry.report or f"reports/{entry.result}.html" for entry in earlier.entries)]
    pages += [each.report for each in earlier.unranked if each.report]
    ours = [_JSON, *(name for name in pages if is_inside(name) and is_our_page(path / name))]
    ours += [
        name
        for name, digest in earlier.downloads.items()
        if is_inside(name) and (path / name).is_file() and sha256_file(path / name) == digest
    ]
    header = csv_table(_FIRST_COLUMNS, []).rstrip().encode()
    return (
        [*ours, _CSV] if (path / _CSV).is_file() and (path / _CSV).read_bytes().startswith(header) else ours
    )


def _ranked_rows(board: Board) -> list[Sequence[Cell]]:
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
            place.frozen_share,
            None,
            ranking.group,
        )
        for ranking in board.rankings
        for place in ranking.places
    ]


def _unranked_rows(board: Board) -> list[Sequence[Cell]]:
    """Each has one line, with no metric and no rank."""
    known = [
        {
            "model": each.source if each.model is None else each.model,
            "result": each.result,
            "signer": each.signer,
            "keyid": each.keyid,
            "not_ranked_because": "; ".join(each.reasons),
        }
        for each in board.unranked
    ]
    return [list(map(cells.get, _HEADER)) for cells in known]
