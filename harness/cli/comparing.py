"""compare."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import harness
from harness.cli import options as shared
from harness.cli.printing import say, show, show_json, show_table
from harness.results.formatting import number, span

if TYPE_CHECKING:
    from harness.results.compare import Comparison

_COLUMNS = (
    "metric",
    "model",
    "mean",
    "minus the first",
    "95% interval",
    "clusters",
    "pairs",
    "unpaired",
    "better",
)


@click.command()
@click.argument("results", type=shared.EXISTING, nargs=-1, required=True)
@click.option(
    "-o", "--output", type=shared.PATH, metavar="FILE.html", help="Also write the comparison as a page."
)
@click.option(
    "--videos",
    type=shared.EXISTING,
    multiple=True,
    help="Once for each result, in order: the videos for the page to play.",
)
@shared.rename
@shared.trust
@shared.as_json
def compare(results: tuple[Path, ...], output: Path | None, as_json: bool, **arguments: Any) -> None:
    """Say which of two or more results is better.

    Each result is compared with the first, on the cases that all of them scored.
    """
    comparison = harness.compare(results, output=output, **arguments)
    if as_json:
        show_json(comparison)
    else:
        show_table(_COLUMNS, _rows(comparison))
        for line in ("", *comparison.verdict, *comparison.notes):
            show(line)
    if output:
        say(f"Open {output}")


def _rows(comparison: "Comparison") -> Iterator[tuple[object, ...]]:
    first, *others = comparison.models
    for name, standing in comparison.standings.items():
        yield name, first, number(standing.against_first[0].first), *[""] * 6
        for model, each in zip(others, standing.against_first, strict=True):
            better = {"first": first, "second": model, None: "neither"}[each.better]
            figures = (number(each.second), number(each.difference), span(each.interval))
            yield "", model, *figures, each.clusters, each.pairs, each.unpaired, better


COMMANDS = [compare]
