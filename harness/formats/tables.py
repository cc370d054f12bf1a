"""CSV and Markdown tables in which a user's text stays text."""

import csv
import html
import io
import re
from collections.abc import Iterable, Sequence

Cell = str | int | float | None


def csv_table(header: Sequence[str], rows: Iterable[Sequence[Cell]]) -> str:
    """An apostrophe keeps a spreadsheet from running text that looks like a formula."""
    file = io.StringIO()
    csv.writer(file, quoting=csv.QUOTE_NONNUMERIC).writerows(
        [
            f"'{cell}" if isinstance(cell, str) and re.match(r"\s*[=+\-@]|[\t\r]", cell) else cell
            for cell in row
        ]
        for row in (header, *rows)
    )
    return file.getvalue()


def markdown_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return markdown_grid(list(map(markdown_text, header)), (list(map(markdown_text, row)) for row in rows))


def markdown_grid(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """A table of cells that are already Markdown."""
    lines = [f"| {' | '.join(row)} |\n" for row in (header, *rows)]
    lines.insert(1, "|---|" + "--:|" * (len(header) - 1) + "\n")
    return "".join(lines)


def one_line(text: str) -> str:
    return re.sub(r"[\s\x00-\x1f]+", " ", text)


def markdown_text(text: str) -> str:
    """An underscore inside a word is plain text in Markdown, so metric names stay readable."""
    escaped = re.sub(r"[\\`*\[\]|~$]|(?<![A-Za-z0-9])_|_(?![A-Za-z0-9])", r"\\\g<0>", one_line(text))
    return html.escape(escaped, quote=False)
