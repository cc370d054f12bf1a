"""Numbers as people read them, in the terminal and on pages."""

from collections.abc import Sequence


def number(value: float | None) -> str:
    return "-" if value is None else f"{value:z.4f}"


def span(interval: Sequence[float] | None) -> str:
    return "-" if interval is None else f"{number(interval[0])} to {number(interval[1])}"


def figure(value: float | str | None) -> str:
    return "-" if value is None else value if isinstance(value, str) else f"{value:.6g}"
