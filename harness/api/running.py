"""Validate and score videos."""

import json
import logging
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import msgspec

from harness.api.reading import Names, Paths, StrPath, as_list, as_names
from harness.attest.keys import signing_key
from harness.attest.output import claim_for_result
from harness.attest.result import Result
from harness.errors import InputError
from harness.files import as_text
from harness.protocol.shipped import load_protocol
from harness.results.contents import Contents
from harness.results.footage import repeated_videos
from harness.results.formatting import some
from harness.results.manifest import Model
from harness.results.padding import foreign_cases, padded
from harness.results.summary import MAX_TAG_VALUES
from harness.runner.example_frames import with_example_frames
from harness.runner.local import LocalExecutor
from harness.runner.plan import (
    Plan,
    load_named,
    make_plan,
    metrics_among,
    pinned_cases_file,
    suite_of,
    take_shard,
)
from harness.runner.scoring import Progress, Run
from harness.runner.validation import Problem, check_cases, inspect_videos, problems_of, warn_of_lengths
from harness.runner.work import Executor

log = logging.getLogger(__name__)
_MANY_VIDEOS = 5


@dataclass(frozen=True)
class Options:
    """Where and how to score. None of it changes a score beyond its protocol's tolerance."""

    device: str = "auto"
    batch_size: int | None = None
    cache: bool = True
    ray: str | None = None
    container: bool = False
    image: str | None = None
    engine: str | None = None
    progress: Progress | None = None


def evaluate(
    videos: StrPath,
    protocols: Paths,
    output: StrPath,
    *,
    cases: StrPath | None = None,
    metrics: Names = (),
    model_name: str | None = None,
    generation: Mapping[str, Any] | None = None,
    shard: tuple[int, int] | None = None,
    fps: float | None = None,
    images: StrPath | None = None,
    overwrite: bool = False,
    options: Options | None = None,
) -> Result:
    """Score the videos and write a signed result. A case that fails makes it incomplete, and raises nothing.

    A result in `output` is resumed or extended. Only `overwrite` lets a poorer one take its place.
    """
    plan = plan_for(videos, protocols, cases, metrics, fps, images)
    plan = take_shard(plan, *shard) if shard else plan
    model = Model(model_name or as_text(plan.root.name), _plain_json(generation or {}))
    model.name.encode()  # A name that is not UTF-8 must fail now, and not after the scoring.
    return write_run(Run(plan), model, Path(output), options or Options(), overwrite)


def _plain_json(settings: Mapping[str, Any]) -> dict[str, Any]:
    """As the settings will be read back from the result."""
    try:
        text = json.dumps(dict(settings), allow_nan=False, ensure_ascii=False)
        return msgspec.json.decode(text, type=dict[str, Any])
    except (ValueError, TypeError) as error:
        raise InputError(f"the generation settings must be plain JSON: {error}") from None


def validate(
    videos: StrPath,
    protocols: Paths,
    *,
    cases: StrPath | None = None,
    metrics: Names = (),
    fps: float | None = None,
    images: StrPath | None = None,
) -> list[Problem]:
    """Every problem that can be found without a model. Each video is decoded to its end."""
    plan = plan_for(videos, protocols, cases, metrics, fps, images)
    states = check_cases(plan)
    inspect_videos(plan, states, decode_whole=True)
    warn_of_lengths(plan, states)
    log.info("checked %d cases", len(states))
    return problems_of(states)


def suite_videos(protocol: StrPath) -> list[dict[str, Any]]:
    """Every video that the protocol's suite asks for, as the rows of a cases file."""
    loaded = load_protocol(protocol)
    suite, reader = suite_of(loaded)
    return reader.videos_to_make(suite.settings, pinned_cases_file(loaded))


def plan_for(
    videos: StrPath,
    protocols: Paths,
    cases: StrPath | None,
    metrics: Names,
    fps: float | None,
    images: StrPath | None = None,
) -> Plan:
    loaded = load_named(as_list(protocols))
    selected = metrics_among(loaded, as_names(metrics))
    plan = make_plan(
        Path(videos), selected, Path(cases) if cases else None, fps, Path(images) if images else None
    )
    return replace(plan, including=[each for _, each in loaded if each.definition.includes])


def write_run(run: Run, model: Model, output: Path, options: Options, overwrite: bool = False) -> Result:
    signing_key()  # a key that cannot be made or read should not cost a whole run
    with claim_for_result(output, overwrite) as folder:
        # The folder may hold other groups of a suite, which this run extends.
        earlier = folder.earlier = folder.earlier and padded(folder.earlier, run.cases)
        metrics = {name: run.plan.metric(name) for name in run.plan.protocols}
        others = foreign_cases(earlier.cases if earlier else (), run.cases, metrics)
        cases = sorted([*run.cases, *others], key=lambda case: case.sample_id)
        folder.check_run(run.plan.ids, model, cases, run.plan.shard)
        contents = score(run, model, options, on_first_score=lambda: folder.begin(run.plan.ids))
        contents = with_example_frames(contents, run.states, options.cache)
        if earlier and others:
            names = {case.video for case in others}
            kept = {name: digest for name, digest in earlier.inputs.items() if name in names}
            contents = replace(padded(contents, others), inputs=kept | contents.inputs)
        result = folder.write(contents, run.plan.root)
    _warn_if_constant(result.contents)
    if repeats := repeated_videos(result.contents):
        pairs = [f"{copy} is {original}" for copy, original in repeats.items()]
        log.warning("%d of %d videos are repeated: %s", len(repeats), result.summary.cases, some(pairs))
    for tag in result.summary.tags_left_out:
        log.warning(
            "the summary is not broken down by %s, which has more than %d values", tag, MAX_TAG_VALUES
        )
    return result


def score(
    run: Run, model: Model, options: Options, on_first_score: Callable[[], None] = lambda: None
) -> Contents:
    started = False

    def progress(done: int, total: int) -> None:
        nonlocal started
        if done and not started:
            started = True
            on_first_score()
        if options.progress:
            options.progress(done, total)

    with _executor(run.plan, options) as executor:
        return run.score(
            executor, model, use_cache=options.cache, batch_size=options.batch_size, progress=progress
        )


@contextmanager
def _executor(plan: Plan, options: Options) -> Iterator[Executor]:
    if options.ray and options.container:
        raise InputError("--ray and --container cannot be combined; start the Ray nodes in the image instead")
    if (options.image or options.engine) and not options.container:
        raise InputError("--image and --engine need --container")
    if options.ray:
        from harness.runner.cluster import ray_executor

        with ray_executor(options.ray, options.device) as executor:
            yield executor
    elif options.container:
        from harness.runner.container.executor import ContainerExecutor

        yield ContainerExecutor(plan.ids.values(), options.device, options.image, options.engine)
    else:
        yield LocalExecutor(options.device)


def _warn_if_constant(contents: Contents) -> None:
    for metric, rows in contents.rows_by_metric.items():
        scored = [
            (case.inputs["video"], row.raw)
            for case, row in zip(contents.cases, rows, strict=True)
            if row.status == "ok"
        ]
        videos, values = {video for video, _ in scored}, {raw for _, raw in scored}
        if len(videos) >= _MANY_VIDEOS and len(values) == 1:
            log.warning(
                "%s is constant (%s) over %d different videos; check them and the weights",
                metric,
                *values,
                len(videos),
            )
