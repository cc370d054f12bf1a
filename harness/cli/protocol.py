"""harness protocol ..."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

import harness
from harness.cli import options as shared
from harness.cli.printing import say, show, show_json, show_table
from harness.cli.reproducing import show_side_by_side

if TYPE_CHECKING:
    from harness import Options


@click.group()
def protocol() -> None:
    """List, compare, derive and freeze protocols."""


@protocol.command("list")
@shared.as_json
def list_protocols(as_json: bool) -> None:
    """List the shipped protocols."""
    from harness.protocol.shipped import overview, shipped_protocols

    overviews = [overview(each) for each in shipped_protocols()]
    if as_json:
        return show_json(overviews)
    show_table(
        ("protocol", "digest", "status", "title"),
        ((each.name, each.digest[:12], each.describe_standing(), each.title) for each in overviews),
    )


@protocol.command("show")
@click.argument("reference", metavar="PROTOCOL")
@shared.as_json
def show_protocol(reference: str, as_json: bool) -> None:
    """Show a protocol's digest, weights and constants."""
    import msgspec

    from harness.protocol.folder import DEFINITION_FILE
    from harness.protocol.shipped import load_protocol, overview

    found = load_protocol(reference)
    about = overview(found)
    if as_json:
        return show_json(msgspec.to_builtins(about) | msgspec.to_builtins(found.definition))
    show(f"# {found.id}: {about.describe_standing()}")
    show(found.files[DEFINITION_FILE].decode(errors="replace").replace("\r\n", "\n").rstrip())


def _weight_files(context: click.Context, option: click.Parameter, pairs: tuple[str, ...]) -> dict[str, Path]:
    files = {}
    for pair in pairs:
        role, separator, name = pair.partition("=")
        if not separator or role in files:
            raise click.BadParameter(f"expected ROLE=FILE, once for each role, not {pair}")
        files[role] = Path(shared.FILE.convert(Path(name).expanduser(), option, context))
    return files


@protocol.command()
@click.argument("name")
@click.option("--from", "parent", required=True, metavar="PROTOCOL", help="The protocol to start from.")
@shared.output("The new protocol's folder.")
@click.option(
    "--weight",
    "files",
    multiple=True,
    metavar="ROLE=FILE",
    callback=_weight_files,
    help="Pin and import this file.",
)
def new(name: str, parent: str, output: Path, files: dict[str, Path]) -> None:
    """Derive a protocol under its own NAME. Edit its protocol.yaml to change constants."""
    from harness.api.protocols import new_protocol

    say(f"Wrote {new_protocol(name, parent, output, files).id} to {output}")


@protocol.command()
@click.argument("result", type=shared.EXISTING)
@click.option("--name", help="The calibrated protocol's name. Default: its folder's.")
@shared.output("The calibrated protocol's folder.")
@click.option("--metric", help="Which metric, if the result has several with a z-score.")
@shared.trust
def calibrate(
    result: Path, name: str | None, output: Path, metric: str | None, trust: tuple[Path, ...]
) -> None:
    """Derive a protocol whose z-score constants come from RESULT."""
    from harness.protocol.derive import write_protocol
    from harness.results.calibrate import calibrate

    calibrated = calibrate(
        harness.verify(result, trust=trust).contents, name or output.absolute().name, metric
    )
    write_protocol(calibrated, output)
    say(f"Wrote {calibrated.id} to {output}")


@protocol.command()
@click.argument("old")
@click.argument("new")
@click.option(
    "--videos", type=shared.EXISTING, multiple=True, help="Also score this model's videos under both."
)
@shared.cases
@shared.execution
@shared.as_json
def diff(
    old: str, new: str, videos: tuple[Path, ...], cases: Path | None, options: "Options", as_json: bool
) -> None:
    """Show what changed in weights, constants and schemas and, given videos, in scores and ranks."""
    import json

    from harness.api.reproducing import protocol_effect
    from harness.protocol.diff import changes
    from harness.protocol.shipped import load_protocol

    before, after = load_protocol(old), load_protocol(new)
    found = changes(before, after)
    effect = protocol_effect(old, new, videos, cases=cases, options=options) if videos else []
    if as_json:
        return show_json({"old": before.id, "new": after.id, "changes": found, "effect": effect})
    show(f"old: {before.id}\nnew: {after.id}")
    for change in found:
        show(f"{change.path}: {json.dumps(change.old)} -> {json.dumps(change.new)}")
    if not found:
        show("No difference." if before.digest == after.digest else "Only comments or layout differ.")
    show_side_by_side(effect)


@protocol.command()
@click.argument("reference", metavar="PROTOCOL")
@click.option("--name", help="Freeze a copy under this name.")
@click.option("-o", "--output", type=shared.PATH, help="The copy's folder.")
def freeze(reference: str, name: str | None, output: Path | None) -> None:
    """Pin every weight, and register the release in the CHANGELOG.md beside the folder."""
    from harness.api.protocols import freeze_protocol

    say(f"Froze {freeze_protocol(reference, name=name, output=output).id}")


COMMANDS = [protocol]
