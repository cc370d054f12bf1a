"""Score frames that are in memory."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

from harness.api.reading import Names, Paths, as_list, as_names
from harness.api.running import Options
from harness.engine.outcome import isolated, plain
from harness.errors import InputError
from harness.inputs.case import PATH_FIELDS, Case
from harness.inputs.cases_file import checked_fields
from harness.inputs.decoder import Decoder
from harness.inputs.fingerprint import Fingerprint
from harness.inputs.in_memory import VideoInMemory
from harness.results.rows import Row
from harness.runner.gpu_health import watching_for_faults
from harness.runner.guest import as_guest, one_device
from harness.runner.implementations import implementation_of
from harness.runner.jobs import JobScorer
from harness.runner.plan import Plan, select_metrics
from harness.runner.rows import row_of, within_schema
from harness.runner.scoring import make_setup
from harness.runner.validation import CaseState, check_cases, inspect_metrics, inspect_videos, schema_failures


class Scorer:
    """Scores videos one call at a time, with its networks loaded once. Nothing is cached, written or signed.

    The rows are those that `evaluate` gives for the same pixels. The caller's random state, torch settings and
    allocator are as it left them. A failure of CUDA raises a HarnessError and never becomes a row, because it may
    have ended the use of the GPU for the whole process.

        with harness.Scorer("clip_background_v1") as scorer:
            rows = scorer.score(frames, fps=24, prompt="A dog runs")
            print(rows["background_consistency"].score)
    """

    def __init__(
        self, protocols: Paths, metrics: Names | None = None, options: Options | None = None
    ) -> None:
        """Of the `options`, `device` and `batch_size` apply."""
        options = options or Options()
        if options.ray or options.container or options.image or options.engine:
            raise InputError("a Scorer works in this process; for Ray or a container, use evaluate")
        self._plan = Plan(Path.cwd(), [], select_metrics(as_list(protocols), as_names(metrics)))
        self.metrics = list(self._plan.protocols)
        self._device = one_device(options.device)
        # Importing a rule may import torch, which only the second block can then set to its defaults.
        with as_guest(self._device):
            self._implementations = {
                name: implementation_of(name, self._plan.metric(name)) for name in self.metrics
            }
        with watching_for_faults(self._device), as_guest(self._device):
            setup = make_setup(self._plan, self.metrics, options.batch_size)
            self._scorer: JobScorer | None = JobScorer(setup, self._device)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Free the networks."""
        self._scorer = None

    def score(
        self, frames: Any, fps: float | None = None, prompt: str | None = None, **fields: Any
    ) -> dict[str, Row]:
        """One video's rows, by metric. A video that a metric cannot score gives a row that says why.

        `frames` is uint8 [T, H, W, 3], floats from 0 to 1 as [T, 3, H, W] or [T, H, W, 3] (NumPy or torch, on any
        device), a list of Pillow images, or a path. Anything else raises a HarnessError. `fields` are those of a
        line in a cases file, such as `subject_noun` or `mask_dir`.
        """
        return self.score_many([frames], fps, prompt, cases=[fields])[0]

    def score_many(
        self,
        videos: Iterable[Any],
        fps: float | None = None,
        prompt: str | Sequence[str] | None = None,
        *,
        cases: Sequence[Mapping[str, Any]] | None = None,
    ) -> list[dict[str, Row]]:
        """The rows of each video, in order. All are checked before the first is scored.

        `videos` is a list of what `score` takes, or an array with one more axis in front. `prompt` is one for all
        or one for each, and `cases` holds each video's further fields.
        """
        if self._scorer is None:
            raise InputError("this Scorer is closed")
        videos = [videos] if isinstance(videos, str | os.PathLike) else list(videos)
        prompts = [prompt] * len(videos) if prompt is None or isinstance(prompt, str) else list(prompt)
        cases = [{}] * len(videos) if cases is None else cases
        if not len(videos) == len(prompts) == len(cases):
            raise InputError(f"there are {len(videos)} videos, {len(prompts)} prompts and {len(cases)} cases")
        with watching_for_faults(self._device), as_guest(self._device):
            checked = [
                self._check(video, {"sample_id": str(number), "fps": fps, "prompt": text} | dict(fields))
                for number, (video, text, fields) in enumerate(zip(videos, prompts, cases, strict=True))
            ]
            return [self._rows(self._scorer, *each) for each in checked]

    def _check(self, video: Any, fields: dict[str, Any]) -> tuple[CaseState, VideoInMemory | None]:
        if isinstance(video, str | os.PathLike):
            if not Path(video).exists():
                raise InputError(f"{video}: no such file or folder")
            plan = replace(self._plan, cases=[_case(fields | {"video": video})])
            (state,) = check_cases(plan)
            inspect_videos(plan, [state])
            return state, None
        if claims := sorted(fields.keys() & {"video", "video_sha256", "source_sha256"}):
            raise InputError(f"no file is checked for frames in memory, so leave out {' and '.join(claims)}")
        held = VideoInMemory(video, fields["fps"])
        plan = replace(self._plan, cases=[_case(fields | {"video": "frames"})])
        state = CaseState(plan.cases[0], Fingerprint(), schema_failures(plan)[0])
        with Decoder() as decoder:  # it starts only if a rule looks at another video
            inspect_metrics(
                plan, self._implementations.__getitem__, state, held.info, held.first_frame, decoder
            )
        return state, held

    def _rows(self, scorer: JobScorer, state: CaseState, held: VideoInMemory | None) -> dict[str, Row]:
        protocols, sample_id, outcomes = self._plan.protocols, state.case.sample_id, state.outcomes
        if job := state.job:
            with isolated(outcomes, *job.findings):
                if held:
                    scoring = scorer.prepare(job, held.info)
                    scored = scoring.score(held.frames(scoring.wanted))
                else:
                    scored = scorer.score(job)
                outcomes |= {
                    name: within_schema(sample_id, name, protocols[name], each)
                    for name, each in scored.items()
                }
        return {
            name: row_of(sample_id, name, protocol, outcomes[name]) for name, protocol in protocols.items()
        }


def _case(given: Mapping[str, Any]) -> Case:
    """As a line of a cases file in the current folder would give it."""
    try:
        written = {
            name: os.fspath(value) if isinstance(value, os.PathLike) else value
            for name, value in given.items()
        }
        fields, common = checked_fields(plain(written))
    except (TypeError, ValueError) as error:
        raise InputError(f"the case's fields: {error}") from None
    paths = {name: str(Path(fields[name]).absolute()) for name in PATH_FIELDS if name in fields}
    return Case(common.sample_id, Path(common.video).name, fields, paths, f"video {common.sample_id}")
