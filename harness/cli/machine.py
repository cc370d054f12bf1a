"""doctor and image."""

import sys
from pathlib import Path

import click

from harness.cli import options as shared
from harness.cli.printing import say, show, show_json
from harness.errors import UnavailableError


@click.command()
@click.option(
    "-p",
    "--protocol",
    "references",
    multiple=True,
    metavar="PROTOCOL",
    help="Only its weights. Default: all shipped.",
)
@shared.device
@shared.as_json
def doctor(references: tuple[str, ...], device: str, as_json: bool) -> None:
    """Check the device, the container engine, and every network whose weights are present."""
    from harness.doctor.checks import diagnose
    from harness.protocol.shipped import load_protocol, shipped_protocols

    findings = []
    for finding in diagnose(list(map(load_protocol, references)) or shipped_protocols(), device):
        findings.append(finding)
        if not as_json:
            show(f"{finding.status:<7}{finding.subject:<25}{finding.detail}")
    if as_json:
        show_json(findings)
    sys.exit(UnavailableError.exit_code if any(each.status == "failed" for each in findings) else 0)


@click.group()
def image() -> None:
    """Build and publish the container image."""


_tag = click.option("--tag", help="The local image's name. Default: localhost/worldatlas-harness:VERSION.")
_extra = click.argument("extra", nargs=-1, metavar="[-- ENGINE OPTIONS]")


@image.command()
@_tag
@click.option("--base", help="Another base image than the pinned CUDA one.")
@shared.engine
@_extra
def build(tag: str | None, base: str | None, engine: str | None, extra: tuple[str, ...]) -> None:
    """Build the image from this installation, and print its digest."""
    from harness.runner.container.image import build_image

    show(build_image(tag, base, engine, extra))


@image.command()
@click.argument("repository")
@click.option(
    "--record",
    type=shared.FILE,
    default="manifests/images.json",
    show_default=True,
    help="The list of approved images.",
)
@_tag
@shared.engine
@_extra
def publish(
    repository: str, record: Path, tag: str | None, engine: str | None, extra: tuple[str, ...]
) -> None:
    """Push the image to REPOSITORY, and record its digest."""
    from harness.runner.container.image import publish_image

    show(publish_image(repository, record, tag, engine, extra).reference)
    say(f"Recorded in {record}")


COMMANDS = [doctor, image]
