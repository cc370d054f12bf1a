"""verify and merge."""

from pathlib import Path
from typing import Any

import click

import harness
from harness.cli import options as shared
from harness.cli.printing import say, show_json, show_result
from harness.cli.scoring import finish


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


COMMANDS = [verify, merge]
