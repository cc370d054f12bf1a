"""Data goes to stdout; messages and progress go to stderr. Users' text is never read as markup."""

import logging
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import click

from harness.results.formatting import number, span

if TYPE_CHECKING:
    from harness.attest.result import Result

SHOWN = 50  # lines of a long list
_CONTROL = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\ud800-\udfff]")
_NUMERIC = re.compile(r"[-+0-9.e]+( to [-+0-9.]+)?")


def printable(text: str) -> str:
    """Control characters could rewrite the terminal, so they are spelled out."""
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)


def say(message: str) -> None:
    print(printable(message), file=sys.stderr)


def show(text: str) -> None:
    click.echo(printable(text))


class Messages(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(("warning: " if record.levelno >= logging.WARNING else "") + record.getMessage())


def show_json(value: Any) -> None:
    from harness.files import pretty_json

    click.echo(pretty_json(value), nl=False)


def show_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Never wraps or shortens a cell, so that names and digests can be copied and searched."""
    lines = [[printable(str(cell)).replace("\n", "\\n") for cell in row] for row in (header, *rows)]
    columns = list(zip(*lines, strict=True))
    widths = [max(map(len, column)) for column in columns]
    aligns = [str.rjust if all(map(_NUMERIC.fullmatch, column[1:])) else str.ljust for column in columns]
    for line in (lines[0], ["-" * width for width in widths], *lines[1:]):
        cells = zip(aligns, line, widths, strict=True)
        click.echo("  ".join(align(cell, width) for align, cell, width in cells).rstrip())


def show_rest(items: Sequence[object]) -> None:
    if len(items) > SHOWN:
        show(f"... and {len(items) - SHOWN} more; --json prints them all.")


def show_result(result: "Result") -> None:
    from harness.protocol.shipped import standing
    from harness.results.sections import summary_to_show
    from harness.results.standard import notes_on
    from harness.results.stillness import frozen_note

    summary = summary_to_show(result.contents, result.summary)
    rows: list[Sequence[object]] = [
        (
            name,
            number(each.mean),
            span(each.interval),
            each.clusters,
            each.counts.ok,
            each.counts.not_applicable,
            each.counts.error,
            each.counts.missing,
        )
        for name, each in summary.metrics.items()
    ]
    rows += [
        (name, number(each.value), span(each.interval), each.clusters, *"----")
        for name, each in summary.totals.items()
    ]
    show_table(("metric", "mean", "95% interval", "clusters", "ok", "n/a", "error", "missing"), rows)
    for name, total in summary.totals.items():
        if total.lacking:
            show(f"No {name} without {', '.join(total.lacking)}.")
    for name, each in summary.over_time.items():
        if each.trend_per_minute is not None:
            show(f"{name}: {each.trend_per_minute:+.4f} per minute")
    for protocol in result.contents.distinct_protocols:
        show(f"{protocol.id}: {standing(protocol)}")
    if note := frozen_note(result.contents):
        show(note)
    for note in notes_on(result.contents):
        show(note)
    if shard := result.contents.shard:
        show(f"Shard {shard.index}/{shard.count} only.")
    if not summary.complete:
        show("INCOMPLETE: the means leave out the rows that failed or are missing.")


@contextmanager
def progress_bar() -> Iterator[Callable[[int, int], None]]:
    """A bar with the time left on a terminal, and a line now and then in a log."""
    bars: list[Any] = []
    on_terminal = sys.stderr.isatty()

    def advance(done: int, total: int) -> None:
        if not done:
            from tqdm import tqdm  # A fully cached run shows no bar.

            layout = (
                "scoring {percentage:3.0f}% |{bar:30}| {n}/{total} frames, {elapsed} gone, {remaining} left"
            )
            bars.append(
                tqdm(
                    total=total,
                    bar_format=layout + "\n" * (not on_terminal),
                    mininterval=0.1 if on_terminal else 30,
                )
            )
        bars[-1].update(done - bars[-1].n)
        if done == total:
            bars[-1].close()

    try:
        yield advance
    finally:
        for bar in bars:
            bar.close()
