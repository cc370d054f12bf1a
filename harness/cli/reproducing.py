"""reproduce and upgrade."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import harness
from harness.cli import options as shared
from harness.cli.printing import say, show, show_json, show_table
from harness.results.formatting import number

if TYPE_CHECKING:
    from harness.results.audit import Audit
    from harness.results.exchange.agreement import Agreement
    from harness.results.side_by_side import SideBySide

_PUBLISHED_SUFFIXES = (".jsonl", ".json", ".csv", ".tsv")
_SHOWN = 50


def _figure(value: float | str | None) -> str:
    return "-" if value is None else value if isinstance(value, str) else f"{value:.6g}"


@click.command()
@click.argument("result", type=shared.EXISTING)
@click.argument("videos", type=shared.EXISTING)
@shared.output("The folder for the recomputed rows and the signed audit.")
@shared.cases
@click.option("--sample", type=click.IntRange(1), metavar="N", help="Only N cases, drawn from a fresh nonce.")
@click.option(
    "-p",
    "--protocol",
    "protocols",
    multiple=True,
    metavar="PROTOCOL",
    help="For unsigned numbers: what to score with.",
)
@click.option("--model-name", help="For unsigned numbers: which model's row of a CSV file.")
@shared.trust
@shared.execution
@shared.as_json
def reproduce(
    result: Path,
    videos: Path,
    sample: int | None,
    protocols: tuple[str, ...],
    model_name: str | None,
    trust: tuple[Path, ...],
    as_json: bool,
    **arguments: Any,
) -> None:
    """Score VIDEOS again and compare with RESULT.

    RESULT is a signed result, or unsigned numbers: WorldAtlas's per_sample_scores.jsonl, VBench's result
    JSON, or a CSV of means.
    """
    finding: Audit | Agreement
    if result.is_file() and result.suffix.lower() in _PUBLISHED_SUFFIXES:
        if not protocols or sample:
            raise click.UsageError("unsigned numbers need -p PROTOCOL, and take no --sample")
        finding = harness.check_published(result, videos, protocols, model_name=model_name, **arguments)
        show_json(finding) if as_json else _show_agreement(finding)
    else:
        if protocols or model_name:
            raise click.UsageError("a signed result names its own protocols and model")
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
                *map(_figure, (each.tolerance, each.largest_difference, each.mean_signed_difference)),
                "YES" if each.biased else "no" if each.interval else "not tested",
            )
            for name, each in audit.metrics.items()
        ),
    )
    for each in audit.discrepancies[:_SHOWN]:
        values = f"reported {_figure(each.reported)}, recomputed {_figure(each.recomputed)}"
        show(f"{each.sample_id} {each.metric}: {values} ({'; '.join(each.causes)})")
    _show_rest(audit.discrepancies)
    for difference in audit.environment_differences:
        show(f"differs: {difference}")
    if audit.nonce:
        show(f"{len(audit.sample_ids)} cases drawn from the nonce {audit.nonce}")


def _show_agreement(agreement: "Agreement") -> None:
    checks = sorted(agreement.checks, key=lambda check: check.agrees)
    show_table(
        ("metric", "of", "published", "ours", "tolerance", "agrees"),
        (
            (
                each.metric,
                each.subject,
                *map(_figure, (each.published, each.ours, each.tolerance)),
                "yes" if each.agrees else "NO",
            )
            for each in checks[:_SHOWN]
        ),
    )
    _show_rest(checks)
    show(f"{sum(check.agrees for check in checks)} of {len(checks)} agree.")
    if agreement.not_checked:
        show(f"Not in these protocols, so not checked: {', '.join(agreement.not_checked)}")


def _show_rest(items: Sequence[object]) -> None:
    if len(items) > _SHOWN:
        show(f"... and {len(items) - _SHOWN} more; --json prints them all.")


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
                    _figure(each.largest_change),
                    number(each.rank_correlation),
                )
                for each in table.models
            ),
        )
        cases = [
            (each.model, case.sample_id, _figure(case.old), _figure(case.new))
            for each in table.models
            for case in each.cases
        ]
        show("")
        show_table(("model", "case", "old", "new"), cases[:_SHOWN])
        _show_rest(cases)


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
