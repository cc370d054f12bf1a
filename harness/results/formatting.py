"""Numbers as people read them, in the terminal and on pages."""

from collections.abc import Sequence


def number(value: float | None) -> str:
    return "-" if value is None else f"{value:z.4f}"


def span(interval: Sequence[float] | None) -> str:
    return "-" if interval is None else f"{number(interval[0])} to {number(interval[1])}"


def ranks(possible: Sequence[int] | None) -> str:
    return "-" if possible is None else " to ".join(map(str, dict.fromkeys(possible)))


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def figure(value: float | str | None) -> str:
    return "-" if value is None else value if isinstance(value, str) else f"{value:.6g}"


def listed(names: Sequence[str]) -> str:
    """All of a list, as a sentence gives it."""
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def some(names: Sequence[str], shown: int = 3) -> str:
    """The first few of a list that may be long."""
    return ", ".join(names[:shown]) + (f" and {len(names) - shown} more" if len(names) > shown else "")
