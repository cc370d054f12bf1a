"""align, and harness prompts ..."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import harness
from harness.cli import options as shared
from harness.cli.printing import say, show, show_json, show_table

if TYPE_CHECKING:
    from harness.study.coverage import Coverage


@click.command()
@click.argument("results", type=shared.EXISTING, nargs=-1, required=True)
@click.option(
    "--ratings",
    type=shared.FILE,
    required=True,
    help="A CSV with model, sample_id and a column per dimension.",
)
@click.option("-o", "--output", type=shared.PATH, help="A folder for the tables and plots.")
@shared.metrics
@click.option(
    "--dimension",
    "dimensions",
    multiple=True,
    metavar="COLUMN",
    help="Only this column. Default: all with numbers.",
)
@shared.trust
@shared.as_json
def align(as_json: bool, **arguments: Any) -> None:
    """Check the metrics in RESULTS, one per model, against human ratings."""
    from harness.study.markdown import markdown_tables

    alignment = harness.align(**arguments)
    show_json(alignment) if as_json else show(markdown_tables(alignment))


@click.group()
def prompts() -> None:
    """Write a set of prompts with a language model, and see what a set covers."""


@prompts.command()
@click.argument("captions", type=shared.FILE)
@shared.output("The folder for the answers, the candidates and the review sheet.")
@click.option(
    "--base-url", required=True, help="An OpenAI-compatible endpoint. Its key goes in $HARNESS_API_KEY."
)
@click.option("--model", required=True, help="The model's name there.")
@click.option("--count", type=click.IntRange(1), required=True, help="How many triples to draw.")
@click.option("--seed", type=click.IntRange(0, 2**31 - 1), default=0, show_default=True)
@click.option("--rounds", type=click.IntRange(0), default=2, show_default=True, help="Of refinement.")
@click.option("--jobs", type=click.IntRange(1), default=4, show_default=True, help="Requests at a time.")
@click.option(
    "--max-tokens",
    type=click.IntRange(1),
    help="For each answer and its reasoning. Default: no limit is sent.",
)
@click.option("--temperature", type=click.FloatRange(0, 2), help="Default: the endpoint's own.")
def generate(**arguments: Any) -> None:
    """Turn CAPTIONS into a sheet of prompts to review. The same command resumes."""
    made, folder = harness.generate_prompts(**arguments), arguments["output"]
    say(f"{len(made.offered)} of {len(made.candidates)} candidates are in {folder / 'review.csv'}.")
    say("Put yes or no in its column `keep`, then run `harness prompts accept`.")


@prompts.command()
@click.argument("folder", type=shared.EXISTING)
@shared.output("The cases file to write, as JSONL.")
@click.option("--sheet", type=shared.FILE, help="The reviewed sheet. Default: review.csv in FOLDER.")
def accept(**arguments: Any) -> None:
    """Turn the reviewed prompts of FOLDER into a cases file."""
    _show_coverage(harness.accept_prompts(**arguments))


@prompts.command()
@click.argument("cases", type=shared.FILE)
@shared.as_json
def stats(cases: Path, as_json: bool) -> None:
    """Show what the prompts in CASES cover."""
    (show_json if as_json else _show_coverage)(harness.prompt_coverage(cases))


def _show_coverage(coverage: "Coverage") -> None:
    rows = [
        ("cases", coverage.prompts),
        *((f"distinct {name}", count) for name, count in coverage.distinct.items()),
    ]
    show_table(("what", "count"), [*rows, *coverage.patterns.items()])
    if coverage.words:
        show("words in a prompt: {} to {}, {:.1f} on average".format(*coverage.words[::2], coverage.words[1]))


COMMANDS = [align, prompts]
