"""Export a result as WorldAtlas reports it."""

from pathlib import Path

from harness.api.reading import Paths, StrPath, verify
from harness.attest.folder import claim
from harness.formats.worldatlas_report import BoardRow, board_rows, report_files


def export_worldatlas(result: StrPath, output: StrPath, *, trust: Paths = ()) -> dict[str, BoardRow]:
    """Write WorldAtlas's report files and leaderboard rows into a folder, and return the rows by suite.

    No file that differs is replaced.

    Example:
        row = harness.export_worldatlas("result", "report")["image_static"]
        print(row.scores, row.not_computed)
    """
    verified = verify(result, trust=trust)
    rows = board_rows(verified)
    with claim(Path(output)) as folder:
        folder.write(report_files(verified, rows))
    return rows
