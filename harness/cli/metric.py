"""harness metric ..."""

import shlex
from pathlib import Path

import click

from harness.cli import options as shared
from harness.cli.printing import say


@click.group()
def metric() -> None:
    """Add a metric of your own."""


@metric.command()
@click.argument("name")
@shared.output("The new package's folder.")
def new(name: str, output: Path) -> None:
    """Write an installable package with one working metric, its test, and the protocol NAME_v1."""
    from harness.api.metrics import new_metric

    say(f"Wrote the package. Its rule is {new_metric(name, output)}. To try it:")
    say(f"  pip install -e {shlex.quote(str(output.absolute()))}")
    say(f"  harness run VIDEOS -p {name}_v1 -o RESULT")


COMMANDS = [metric]
