"""verify, merge and compare."""

from pathlib import Path
from typing import Any

import click

import harness
from harness.cli import options as shared
from harness.cli.printing import say, show, show_json, show_result, show_table
from harness.cli.scoring import finish
from harness.results.formatting import number, span


@click.command()
@click.argument("result", type=shared.EXISTING)
@click.option(
    "--inputs", type=shared.EXISTING, metavar="VIDEOS", help="Also check that these are the scored files."
)
@shared.trust
@shared.as_json
def verify(result: Path, inputs: Path | None, trust: tuple[Path, ...], as_json: bool) -> None:
    """Check a result's signature, files and aggregates."""
    from harness.protocol.shipped import standing

    verified = harness.verify(result, trust=trust, inputs=inputs)
    signer = verified.signer
    if as_json:
        standings = {each.name: standing(each) for each in verified.contents.distinct_protocols}
        show_json(
            {
                "verified": True,
                "digest": verified.digest,
                "signer": {"name": signer.name, "keyid": signer.keyid},
                "protocols": standings,
                "manifest": verified.manifest,
            }
        )
    else:
        show_result(verified)
    say(f"Verified: {verified.summary.model}, signed by {signer.name} ({signer.keyid}).")


@click.command()
@click.argument("results", type=shared.EXISTING, nargs=-1, required=True)
@shared.output("The merged result's folder.")
@shared.overwrite
@shared.trust
@shared.as_json
def merge(as_json: bool, **arguments: Any) -> None:
    """Join shards, or results that share no row, into one signed result."""
    finish(harness.merge(**arguments), as_json)


@click.command()
@click.argument("first", type=shared.EXISTING)
@click.argument("second", type=shared.EXISTING)
@shared.trust
@shared.as_json
def compare(first: Path, second: Path, trust: tuple[Path, ...], as_json: bool) -> None:
    """Paired differences, SECOND minus FIRST, with 95% intervals."""
    comparison = harness.compare(first, second, trust=trust)
    if as_json:
        return show_json(comparison)
    show(f"first: {comparison.first}; second: {comparison.second}")
    show_table(
        (
            "metric",
            "first",
            "second",
            "difference",
            "95% interval",
            "clusters",
            "pairs",
            "unpaired",
            "better",
        ),
        (
            (
                name,
                *map(number, (each.first, each.second, each.difference)),
                span(each.interval),
                each.clusters,
                each.pairs,
                each.unpaired,
                each.better or "neither",
            )
            for name, each in (comparison.metrics | comparison.totals).items()
        ),
    )
    for note in comparison.notes:
        show(note)


COMMANDS = [verify, merge, compare]
