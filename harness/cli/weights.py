"""harness weights ..."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from harness.cli import options as shared
from harness.cli.printing import say, show_json, show_table
from harness.errors import InputError

if TYPE_CHECKING:
    from harness.protocol.folder import Protocol

_also = click.option(
    "-p", "--protocol", "folders", multiple=True, metavar="FOLDER", help="A derived protocol to include."
)


def _known(folders: tuple[str, ...]) -> list["Protocol"]:
    from harness.protocol.shipped import load_with_included, shipped_protocols

    return [*shipped_protocols(), *(each for folder in folders for each in load_with_included(folder))]


@click.group()
def weights() -> None:
    """Fetch, list and import network weights."""


@weights.command()
@click.argument("references", metavar="PROTOCOL...", nargs=-1, required=True)
@shared.metrics
def fetch(references: tuple[str, ...], metrics: tuple[str, ...]) -> None:
    """Download and check what these protocols need."""
    from harness.protocol.shipped import load_with_included
    from harness.weights.by_metric import obtain_for_metrics

    protocols = [each for reference in references for each in load_with_included(reference)]
    digests = {each.name: each.digest for each in protocols}
    if twice := {each.name for each in protocols if each.digest != digests[each.name]}:
        raise InputError(
            f"different protocols are called {', '.join(sorted(twice))}; fetch them one at a time"
        )
    if unknown := set(metrics).difference(*(each.metrics for each in protocols)):
        raise InputError(f"no metric {', '.join(sorted(unknown))} in these protocols")
    choices = [(name, each) for each in protocols for name in each.metrics if not metrics or name in metrics]
    by_name = {each.name: each for each in protocols}
    for (name, role), file in obtain_for_metrics(choices, cases_of=protocols).items():
        weight = by_name[name].definition.weights[role]
        say(f"{weight.source.file} ({weight.network or 'data'}): {file.path}")


@weights.command()
@_also
@shared.as_json
def status(folders: tuple[str, ...], as_json: bool) -> None:
    """Show which weights are present, checked by digest."""
    from harness.weights.store import inventory

    entries = inventory(_known(folders))
    if as_json:
        return show_json(entries)
    show_table(
        ("network", "file", "state", "MB", "licence", "sha256", "protocols"),
        (
            (
                each.weight.network or "data",
                each.weight.source.file,
                each.state,
                "-" if each.weight.size is None else f"{each.weight.size / 1e6:.1f}",
                each.weight.licence,
                (each.weight.sha256 or "not pinned")[:12],
                ", ".join(each.protocols),
            )
            for each in entries
        ),
    )


@weights.command("import")
@click.argument("files", type=shared.FILE, nargs=-1, required=True)
@_also
def import_files(files: tuple[Path, ...], folders: tuple[str, ...]) -> None:
    """Copy FILES into the store. Each is recognised by its digest, whatever its name."""
    from harness.formats.published_clip import LTX2
    from harness.weights.store import import_file

    known = [weight for each in _known(folders) for weight in each.definition.weights.values()]
    known.append(LTX2.file)  # `doctor --published` keeps its clip in the store too.
    refusals = []
    for path in files:
        try:
            weight = import_file(path, known)
            say(f"Imported {path} as {weight.source.file}")
        except InputError as error:
            refusals.append(str(error))
    if refusals:
        raise InputError("\n".join(refusals))


COMMANDS = [weights]
