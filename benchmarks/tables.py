"""Markdown tables, and their places in the manual."""

import re
from pathlib import Path

PERFORMANCE_PAGE = Path(__file__).parents[1] / "docs" / "performance.md"


class Table:
    """It prints each row as it is added, since a row can take minutes."""

    def __init__(self, *columns: str) -> None:
        self._lines: list[str] = []
        self.add(*columns)
        self.add(*["---"] * len(columns))

    def add(self, *cells: object) -> None:
        self._lines.append(f"| {' | '.join(map(str, cells))} |")
        print(self._lines[-1], flush=True)

    def __str__(self) -> str:
        return "\n".join(self._lines)


def with_section(page: str, section: str, text: str) -> str:
    """The page with `text` between the section's two marks, in place of what was there."""
    start, end = f"<!-- make bench: {section} -->\n", "<!-- end -->"
    page, count = re.subn(
        f"{re.escape(start)}.*?{end}", lambda _: f"{start}{text}\n\n{end}", page, flags=re.DOTALL
    )
    if count != 1:
        raise ValueError(f"the page must have one place for the section {section}, and has {count}")
    return page


def gigabytes(count: int) -> str:
    return f"{count / 1e9:.2f}"
