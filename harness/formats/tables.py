"""CSV, Markdown and LaTeX tables in which a user's text stays text."""

import csv
import html
import io
import re
from collections.abc import Iterable, Sequence

Cell = str | int | float | None
_LATEX = {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",  # after a row's \\, these two would be read as its options
    "*": "{*}",
} | {character: f"\\{character}" for character in "&%$#_{}"}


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


def markdown_table(header: Sequence[str], rows: Iterable[Sequence[str]], notes: Sequence[str]) -> str:
    lines = [f"| {' | '.join(map(_markdown, row))} |" for row in (header, *rows)]
    lines.insert(1, "|---|" + "--:|" * (len(header) - 1))
    return "\n".join([*lines, *(f"\n{_markdown(note)}" for note in notes)]) + "\n"


def latex_table(header: Sequence[str], rows: Iterable[Sequence[str]], notes: Sequence[str]) -> str:
    head, *body = (" & ".join(map(_latex, row)) + r" \\" for row in (header, *rows))
    columns = "l" + "r" * (len(header) - 1)
    table = [
        rf"\begin{{tabular}}{{{columns}}}",
        r"\hline",
        head,
        r"\hline",
        *body,
        r"\hline",
        r"\end{tabular}",
    ]
    return "\n".join([*(f"% {_one_line(note)}" for note in notes), *table]) + "\n"


def _one_line(text: str) -> str:
    return re.sub(r"[\s\x00-\x1f]+", " ", text)


def _markdown(text: str) -> str:
    """An underscore inside a word is plain text in Markdown, so metric names stay readable."""
    escaped = re.sub(r"[\\`*\[\]|~$]|(?<![A-Za-z0-9])_|_(?![A-Za-z0-9])", r"\\\g<0>", _one_line(text))
    return html.escape(escaped, quote=False)


def _latex(text: str) -> str:
    return _one_line(text).translate(str.maketrans(_LATEX))
