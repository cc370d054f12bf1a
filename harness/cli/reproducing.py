"""reproduce and upgrade."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import harness
from harness.cli import options as shared
from harness.cli.agreement import show_agreement
from harness.cli.printing import SHOWN, say, show, show_json, show_rest, show_table
from harness.cli.scoring import images
from harness.results.formatting import figure, number, some

if TYPE_CHECKING:
    from harness.attest.audit import Audit
    from harness.formats.agreement import Agreement
    from harness.results.side_by_side import SideBySide

_PUBLISHED_SUFFIXES = (".jsonl", ".json", ".csv", ".tsv")


@click.command()
@click.argument("result", type=shared.EXISTING)
@click.argument("videos", type=shared.EXISTING)
@shared.output("The folder for the recomputed rows and the signed audit.")
@shared.cases
@images
@click.option("--sample", type=click.IntRange(1), metavar="N", help="Only N cases, drawn from a fresh nonce.")
@click.option(
    "-p",
    "--protocol",
    "protocols",
    multiple=True,
    metavar="PROTOCOL",
    help="For unsigned numbers: what to score with.",
)
@click.option(
    "--metric",
    "metrics",
    multiple=True,
    metavar="NAME",
    help="For unsigned numbers: only this metric or total.",
)
@click.option("--model-name", help="For unsigned numbers: which model's row of a CSV file.")
@click.option("--overwrite", is_flag=True, help="For unsigned numbers: replace the folder's result.")
@shared.trust
@shared.execution
@shared.as_json
def reproduce(
    result: Path,
    videos: Path,
    sample: int | None,
    protocols: tuple[str, ...],
    metrics: tuple[str, ...],
    model_name: str | None,
    overwrite: bool,
    trust: tuple[Path, ...],
    as_json: bool,
    **arguments: Any,
) -> None:
    """Score VIDEOS again and compare with RESULT.

    RESULT is a signed result, or unsigned numbers: WorldAtlas's report files or board, VBench's result
    JSON, VMBench's results.json or scores.csv, or a CSV of means.
    """
    finding: Audit | Agreement
    if result.is_file() and result.suffix.lower() in _PUBLISHED_SUFFIXES:
        if not protocols or sample:
            raise click.UsageError("unsigned numbers need -p PROTOCOL, and take no --sample")
        finding = harness.check_published(
            result,
            videos,
            protocols,
            metrics=metrics,
            model_name=model_name,
            overwrite=overwrite,
            **arguments,
        )
        show_json(finding) if as_json else show_agreement(finding)
    else:
        if protocols or metrics or model_name:
            raise click.UsageError("a signed result names its own protocols, metrics and model")
        if overwrite:
            raise click.UsageError("--overwrite is only for unsigned numbers")
        finding = harness.reproduce(result, videos, sample=sample, trust=trust, **arguments)
        show_json(finding) if as_json else _show_audit(finding)
    say(
        f"{'Reproduced' if finding.reproduced else 'NOT reproduced'}. The details are in {arguments['output']}"
    )
    sys.exit(0 if finding.reproduced else 1)


def _show_audit(audit: "Audit") -> None:
    show_table(
        ("metric", "compared", "tolerance", "largest difference", "mean signed difference", "bias"),
        (
            (
                name,
                each.compared,
                *map(figure, (each.tolerance, each.largest_difference, each.mean_signed_difference)),
                "YES" if each.biased else "no" if each.interval else "not tested",
            )
            for name, each in audit.metrics.items()
        ),
    )
    for each in audit.discrepancies[:SHOWN]:
        values = f"reported {figure(each.reported)}, recomputed {figure(each.recomputed)}"
        show(f"{each.sample_id} {each.metric}: {values} ({'; '.join(each.causes)})")
    show_rest(audit.discrepancies)
    if audit.other_inputs:
        show(
            f"This is no audit of {some(audit.other_inputs)}: these are other videos or cases than were signed."
        )
    for difference in audit.environment_differences:
        show(f"differs: {difference}")
    if audit.nonce:
        show(f"{len(audit.sample_ids)} cases drawn from the nonce {audit.nonce}")


def show_side_by_side(tables: Sequence["SideBySide"]) -> None:
    for table in tables:
        show(f"\n{table.metric}\nold: {table.old}\nnew: {table.new}")
        show_table(
            (
                "model",
                "old mean",
                "new mean",
                "old rank",
                "new rank",
                "largest change",
                "rank correlation of cases",
            ),
            (
                (
                    each.model,
                    number(each.old_mean),
                    number(each.new_mean),
                    each.old_rank or "-",
                    each.new_rank or "-",
                    figure(each.largest_change),
                    number(each.rank_correlation),
                )
                for each in table.models
            ),
        )
        cases = [
            (each.model, case.sample_id, figure(case.old), figure(case.new))
            for each in table.models
            for case in each.cases
        ]
        show("")
        show_table(("model", "case", "old", "new"), cases[:SHOWN])
        show_rest(cases)


@click.command()
@click.argument("result", type=shared.EXISTING)
@click.argument("videos", type=shared.EXISTING)
@shared.output("The new result's folder.")
@shared.cases
@click.option("--to", multiple=True, metavar="PROTOCOL", help="Default: the successor of each protocol.")
@shared.trust
@shared.execution
@shared.as_json
def upgrade(as_json: bool, **arguments: Any) -> None:
    """Score an old RESULT's VIDEOS under the newer protocol, and show both side by side."""
    new, tables = harness.upgrade(**arguments)
    show_json(tables) if as_json else show_side_by_side(tables)
    say(f"Signed result under the new protocol{'' if new.complete else ' (INCOMPLETE)'}: {new.path}")
    sys.exit(0 if new.complete else 1)


COMMANDS = [reproduce, upgrade]
