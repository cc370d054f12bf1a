"""Options that several commands share."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from harness.cli.printing import progress_bar

Command = Callable[..., Any]
PATH = click.Path(path_type=Path)
EXISTING = click.Path(exists=True, path_type=Path)
FILE = click.Path(exists=True, dir_okay=False, path_type=Path)

as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
trust = click.option("--trust", type=FILE, multiple=True, help="A file of further keys to trust.")
rename = click.option(
    "--rename",
    nargs=2,
    multiple=True,
    metavar="OLD NEW",
    callback=lambda _context, _option, pairs: dict(pairs),
    help="Show the model or the result OLD under the name NEW.",
)
overwrite = click.option(
    "--overwrite", is_flag=True, help="Replace the folder's result, even by a poorer one."
)
cases = click.option("--cases", type=FILE, help="The cases, as JSONL, JSON or CSV. Default: every video.")
fps = click.option(
    "--fps", type=click.FloatRange(0, 1000, min_open=True), help="The rate of folders of numbered frames."
)
protocols = click.option(
    "-p",
    "--protocol",
    "protocols",
    multiple=True,
    required=True,
    metavar="PROTOCOL",
    help="A shipped name or a folder.",
)
metrics = click.option(
    "--metric", "metrics", multiple=True, metavar="NAME", help="Only this metric. Default: all."
)
device = click.option(
    "--device", default="auto", show_default=True, help="auto, cpu, cuda (every GPU), cuda:0 or cuda:0,1."
)
image = click.option(
    "--image", help="The container image. Default: $HARNESS_IMAGE, or the one that `image build` makes."
)
engine = click.option(
    "--engine",
    type=click.Choice(["docker", "podman", "apptainer"]),
    help="The container engine. Default: $HARNESS_ENGINE, or the first that works.",
)


def output(description: str) -> Callable[[Command], Command]:
    return click.option("-o", "--output", type=PATH, required=True, help=description)


def execution(command: Command) -> Command:
    """Adds the options that say where to score, and passes them on as one `options`."""

    @device
    @click.option("--container", is_flag=True, help="Score in the pinned container.")
    @image
    @engine
    @click.option("--ray", metavar="ADDRESS", help="Score on this Ray cluster.")
    @click.option("--batch-size", type=click.IntRange(1), help="Items per network call. Default: by device.")
    @click.option("--no-cache", is_flag=True, help="Neither read nor write the score cache.")
    @functools.wraps(command)
    def with_options(
        device: str,
        container: bool,
        image: str | None,
        engine: str | None,
        ray: str | None,
        batch_size: int | None,
        no_cache: bool,
        **others: Any,
    ) -> Any:
        from harness.api.running import Options

        with progress_bar() as progress:
            return command(
                options=Options(device, batch_size, not no_cache, ray, container, image, engine, progress),
                **others,
            )

    return with_options
