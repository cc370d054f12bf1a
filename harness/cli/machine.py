"""doctor and image."""

import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from harness.cli import options as shared
from harness.cli.printing import progress_bar, say, show, show_json
from harness.errors import UnavailableError

if TYPE_CHECKING:
    from harness.doctor.checks import Finding


@click.command()
@click.option(
    "-p",
    "--protocol",
    "references",
    multiple=True,
    metavar="PROTOCOL",
    help="Only its weights. Default: all shipped, or VBench's with --published.",
)
@click.option(
    "--published", is_flag=True, help="Instead, fetch and score a clip whose VBench scores are published."
)
@click.option(
    "--metric", "metrics", multiple=True, metavar="NAME", help="With --published: only this metric."
)
@shared.device
@shared.as_json
def doctor(
    references: tuple[str, ...], published: bool, metrics: tuple[str, ...], device: str, as_json: bool
) -> None:
    """Check the device, the container engine, and every network whose weights are present."""
    if metrics and not published:
        raise click.UsageError("--metric needs --published")
    findings = []
    found = _published_findings(references, metrics, device) if published else _findings(references, device)
    for finding in found:
        findings.append(finding)
        if not as_json:
            detail = finding.detail.replace("\n", "\n" + " " * 7)
            show(f"{finding.status:<7}{finding.subject:<30} {detail}")
    if as_json:
        show_json(findings)
    elif published:
        counts = Counter(finding.status for finding in findings[1:])  # The first is about the clip itself.
        show(
            f"Published scores: {counts['ok']} agree, {counts['failed']} differ, {counts['absent']} not scored."
        )
    sys.exit(UnavailableError.exit_code if any(each.status == "failed" for each in findings) else 0)


def _findings(references: Sequence[str], device: str) -> Iterator["Finding"]:
    from harness.doctor.checks import diagnose
    from harness.protocol.shipped import load_protocol, shipped_protocols

    return diagnose(list(map(load_protocol, references)) or shipped_protocols(), device)


def _published_findings(
    references: Sequence[str], metrics: Sequence[str], device: str
) -> Iterator["Finding"]:
    from harness.api.running import Options
    from harness.doctor.published import check_clip
    from harness.formats.published_clip import LTX2

    with progress_bar() as progress:
        yield from check_clip(LTX2, references, metrics, Options(device, progress=progress))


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
