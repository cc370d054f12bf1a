"""benchmark, submit and leaderboard."""

import sys
from typing import Any

import click

import harness
from harness.cli import options as shared
from harness.cli.printing import say, show_json, show_result, show_table
from harness.results.formatting import counted, number, ranks, span

_benchmark = click.option("--benchmark", type=shared.FILE, help="The benchmark's definition.")


@click.command()
@click.argument("name")
@click.option(
    "--from",
    "like",
    type=shared.EXISTING,
    required=True,
    metavar="RESULT",
    help="A result with the protocols and cases to fix.",
)
@shared.output("The definition's file.")
@click.option("--keys", type=shared.FILE, multiple=True, required=True, help="A trust file of keys to admit.")
@click.option(
    "--image", "images", multiple=True, metavar="DIGEST", help="An approved image. Default: none is required."
)
@shared.trust
def benchmark(**arguments: Any) -> None:
    """Write the definition of a benchmark called NAME."""
    from harness.api.boards import define_benchmark

    say(f"Wrote {arguments['output']} with {len(define_benchmark(**arguments).cases)} cases")


@click.command()
@click.argument("result", type=shared.EXISTING)
@shared.output("The ZIP archive to write.")
@_benchmark
@click.option(
    "--frames/--no-frames",
    default=True,
    help="Keep the report's pictures of your videos, or leave them all out.",
)
@shared.trust
@shared.as_json
def submit(as_json: bool, **arguments: Any) -> None:
    """Run the board's checks on RESULT, and write the archive to send."""
    submitted = harness.submit(**arguments)
    show_json(submitted.summary) if as_json else show_result(submitted)
    say(f"Every check passed. Send {submitted.path}")


@click.command()
@click.argument("results", type=shared.EXISTING, nargs=-1, required=True)
@shared.output("The folder for the site, CSV and JSON.")
@_benchmark
@click.option(
    "--signer",
    default="the board's publisher",
    show_default=True,
    metavar="NAME",
    help="The board gives your own key this name, unless a trust file names it.",
)
@shared.trust
@shared.as_json
def leaderboard(as_json: bool, **arguments: Any) -> None:
    """Rank RESULTS: folders, submitted archives, and audits of them."""
    from harness.results.groups import label

    board = harness.leaderboard(**arguments)
    if as_json:
        show_json(board)
    elif board.rankings:
        show_table(
            (
                "metric",
                "rank",
                "could be",
                "model",
                "mean",
                "95% interval",
                "clusters",
                "scored",
                "n/a",
                "checked",
            ),
            (
                (
                    label(ranking.group, ranking.metric),
                    each.rank or "-",
                    ranks(each.rank_range),
                    each.model,
                    number(each.mean),
                    span(each.interval),
                    each.clusters,
                    each.scored,
                    each.not_applicable,
                    board.entry_of(each).assurance,
                )
                for ranking in board.rankings
                for each in ranking.places
            ),
        )
    for each in board.unranked:
        say(f"not ranked: {each.source}: {'; '.join(each.reasons)}")
        for cause in each.causes:
            say(f"  {counted(cause.videos, 'video')}, such as {cause.examples[0]}: {cause.reason}")
    for audit in board.ignored_audits:
        say(f"audit not counted: {audit.source}: {audit.reason}")
    for note in board.notes:
        say(f"note: {note}")
    say(f"Ranked {len(board.entries)}. Open {arguments['output'] / 'index.html'}")
    sys.exit(0 if board.entries else 1)


COMMANDS = [benchmark, submit, leaderboard]
