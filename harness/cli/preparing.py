"""bind and mask."""

import shlex
import sys
from typing import Any

import click

import harness
from harness.cli import options as shared
from harness.cli.printing import say, show_json, show_table

_NAMED = 10


@click.command()
@click.argument("dataset", type=shared.EXISTING)
@click.argument("videos", type=shared.EXISTING)
@shared.output("The cases file to write (.jsonl).")
@click.option("--masks", type=shared.EXISTING, help="The masks, if they are not beside the images.")
@click.option("--geometry", metavar="TYPE", help="Check this type instead of searching for one.")
@shared.fps
@shared.as_json
def bind(as_json: bool, **arguments: Any) -> None:
    """Match VIDEOS with the source images in DATASET, and find each one's resize and crop.

    On WorldAtlas's dataset, the cases also get their suites, and their prompts from its annotations.
    """
    binding = harness.bind(**arguments)
    rows = [
        (
            each.video,
            each.sample_id,
            (each.row or {}).get("conditioning_geometry", {}).get("type"),
            each.verdict,
            each.problem,
        )
        for each in binding.videos
    ]
    header = ("video", "source", "geometry", "first_frame", "problem")
    if as_json:
        videos = [dict(zip(header, row, strict=True)) for row in rows]
        lacking = {
            "sources_without_video": binding.sources_without_video,
            "without_prompt": binding.without_prompt,
            "without_masks": list(map(str, binding.without_masks)),
        }
        show_json({"videos": videos, **lacking})
    else:
        show_table(header, ([cell or "-" for cell in row] for row in rows))
    if unused := binding.sources_without_video:
        say(f"warning: {len(unused)} sources have no video, and so no case: {', '.join(unused[:_NAMED])}")
    if silent := binding.without_prompt:
        say(
            f"warning: the annotations give no prompt for {len(silent)} cases, so prompt_alignment is not "
            f"applicable on them: {', '.join(silent[:_NAMED])}"
        )
    if unmasked := list(binding.without_masks.items()):
        say(
            f"warning: {len(unmasked)} dynamic images have no masks, so motion_accuracy will fail on them. Make the "
            f"masks, remove {binding.cases_file}, and bind again:"
        )
        for image, usual in unmasked[:_NAMED]:
            say(
                f"  harness mask {shlex.quote(str(image))} --box LEFT,TOP,RIGHT,BOTTOM -o {shlex.quote(str(usual))}"
            )
    say(f"Wrote {binding.cases_file}. Look at {binding.sheet}")
    sys.exit(1 if binding.problems else 0)


def _numbers(_: click.Context, option: click.Parameter, texts: tuple[str, ...]) -> list[Any]:
    try:
        groups = [[float(part) for part in text.split(",")] for text in texts]
        if option.name == "boxes":
            return [(left, top, right, bottom) for left, top, right, bottom in groups]
        return [list(zip(group[::2], group[1::2], strict=True)) for group in groups]
    except ValueError:
        raise click.BadParameter(f"expected {option.metavar}, in pixels") from None


@click.command()
@click.argument("image", type=shared.FILE)
@shared.output("The mask folder to write.")
@click.option(
    "--box",
    "boxes",
    multiple=True,
    metavar="LEFT,TOP,RIGHT,BOTTOM",
    callback=_numbers,
    help="An object's box.",
)
@click.option(
    "--point",
    "points",
    multiple=True,
    metavar="X,Y[,X,Y...]",
    callback=_numbers,
    help="Points on one object.",
)
@click.option(
    "-p", "--protocol", default="robust_mask_contrast_v1", show_default=True, help="Whose tracker to use."
)
@shared.device
def mask(**arguments: Any) -> None:
    """Make a mask of IMAGE for each box and each group of points, with SAM 2."""
    harness.mask(**arguments)
    say(f"Wrote {arguments['output']}. Look at {arguments['output'] / 'preview.webp'}")


COMMANDS = [bind, mask]
