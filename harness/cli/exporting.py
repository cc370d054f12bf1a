"""export."""

from pathlib import Path
from typing import Any

import click

import harness
from harness.cli import options as shared
from harness.cli.worldatlas import export_report

_FORMATS = (
    "latex",
    "markdown",
    "csv",
    "vbench",
    "worldatlas",
    "worldatlas-report",
    "vmbench-results",
    "vmbench-scores",
)


@click.command()
@click.argument("results", type=shared.EXISTING, nargs=-1, required=True)
@click.option("--format", "form", type=click.Choice(_FORMATS), required=True)
@click.option(
    "-o", "--output", type=shared.PATH, help="Write here. Default: stdout. worldatlas-report needs a folder."
)
@click.option(
    "--digits", type=int, help="For latex and markdown: digits after the point. Default: 4, or 2 in percent."
)
@click.option("--percent", is_flag=True, help="For latex and markdown: multiply the scores by 100.")
@click.option("--intervals", is_flag=True, help="For latex and markdown: show each mean's 95% interval.")
@shared.rename
@shared.trust
def export(
    results: tuple[Path, ...], form: str, output: Path | None, trust: tuple[Path, ...], **table: Any
) -> None:
    """Write RESULTS as a table of means, or in an original tool's format."""
    from harness.files import write_new

    if form == "worldatlas-report":
        return export_report(results, output, trust)
    if form == "vbench" and output and output.suffix.lower() == ".zip":
        form = "vbench-zip"
    content = harness.export(results, form, trust=trust, **table)
    write_new(output, content) if output else click.echo(content, nl=False)


COMMANDS = [export]
