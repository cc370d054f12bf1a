"""run, validate, suite and demo."""

import re
import sys
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import harness
from harness.cli import options as shared
from harness.cli.printing import say, show, show_json, show_result, show_table
from harness.errors import InputError
from harness.results.formatting import number

if TYPE_CHECKING:
    from harness import Options, Result

images = click.option(
    "--images",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    metavar="DIR",
    help="The folder of a suite's input images.",
)


def _shard(_: click.Context, __: click.Parameter, text: str | None) -> tuple[int, int] | None:
    match = re.fullmatch("([0-9]{1,9})/([0-9]{1,9})", text or "")
    if text is not None and not match:
        raise click.BadParameter("expected I/N, such as 1/4")
    return (int(match[1]), int(match[2])) if match else None


def finish(result: "Result", as_json: bool) -> None:
    show_json(result.summary) if as_json else show_result(result)
    say(f"Signed result: {result.path} (open {result.path / 'report.html'})")
    sys.exit(0 if result.complete else 1)


@click.command()
@click.argument("videos", type=shared.EXISTING)
@shared.protocols
@shared.output("The result's folder. Running again into it resumes or extends the result.")
@shared.overwrite
@shared.cases
@shared.metrics
@click.option("--model-name", help="Default: the name of the videos' folder.")
@click.option("--generation", type=shared.FILE, help="A JSON object of generation settings to declare.")
@click.option("--shard", metavar="I/N", callback=_shard, help="Score every Nth case, from the Ith.")
@shared.fps
@images
@shared.execution
@shared.as_json
def run(generation: Path | None, as_json: bool, **arguments: Any) -> None:
    """Score VIDEOS (a folder or one file) and write a signed result."""
    from harness.files import read_document

    settings = read_document(generation, dict[str, Any], "a JSON object") if generation else None
    finish(harness.evaluate(generation=settings, **arguments), as_json)


@click.command()
@click.argument("videos", type=shared.EXISTING)
@shared.protocols
@shared.cases
@shared.metrics
@shared.fps
@images
@shared.as_json
def validate(as_json: bool, **arguments: Any) -> None:
    """List every problem in the inputs, without loading a model."""
    problems = harness.validate(**arguments)
    if as_json:
        show_json({"valid": not problems, "problems": problems})
    else:
        show("\n".join(map(str, problems)) or "No problems.")
        missing = Counter(metric for each in problems if each.status == "missing" for metric in each.metrics)
        if missing:
            show("")
            show_table(("metric", "missing videos"), sorted(missing.items()))
    sys.exit(InputError.exit_code if problems else 0)


@click.command()
@click.argument("protocol")
@shared.output("The list, as JSON Lines. It also serves as --cases.")
def suite(protocol: str, output: Path) -> None:
    """List the videos that a PROTOCOL's suite asks for: each one's prompt and file name."""
    from msgspec.json import Encoder

    from harness.files import write_new
    from harness.inputs.cases_file import check_output_name

    check_output_name(output)
    rows = harness.suite_videos(protocol)
    write_new(output, Encoder().encode_lines(rows))
    say(f"Listed {len(rows)} videos in {output}")


@click.command()
@click.option(
    "-o", "--output", type=shared.PATH, default="results/demo", show_default=True, help="The result's folder."
)
@click.option("--videos", type=shared.PATH, help="Where to put the scenes. Default: the cache folder.")
@shared.execution
@shared.as_json
def demo(output: Path, videos: Path | None, options: "Options", as_json: bool) -> None:
    """Generate four short scenes, score them with trained weights and verify the result."""
    from harness.demo.sets import DEMO_PROTOCOLS, demo_folder, demo_scenes, write_scenes

    videos = videos or demo_folder()
    cases = write_scenes(demo_scenes(), videos)
    say(f"The scenes are in {videos}")
    harness.evaluate(videos, DEMO_PROTOCOLS, output, cases=cases, model_name="demo", options=options)
    result = harness.verify(output, inputs=videos)
    say("The result verifies.")
    if not as_json:
        rows = result.contents.rows_by_metric
        scenes = zip(*rows.values(), strict=True)
        show_table(
            ("scene", *rows), ([each[0].sample_id, *(number(row.score) for row in each)] for each in scenes)
        )
        show("")
    finish(result, as_json)


@click.command()
@click.argument("folder", type=shared.PATH)
@click.option("--set", "kind", type=click.Choice(["demo", "calibration"]), default="demo", show_default=True)
def scenes(folder: Path, kind: str) -> None:
    """Write generated videos, masks and a cases file into FOLDER."""
    from harness.demo.sets import calibration_scenes, demo_scenes, write_scenes

    say(f"Wrote {write_scenes(demo_scenes() if kind == 'demo' else calibration_scenes(), folder)}")


COMMANDS = [run, validate, suite, demo, scenes]
