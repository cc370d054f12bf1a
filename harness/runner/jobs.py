"""Score jobs on one device: networks are loaded once, and each video is decoded once."""

import os
from collections.abc import Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import TYPE_CHECKING, Self

from harness.engine.allocator import reusing_memory
from harness.engine.graph import Workplace
from harness.engine.memory import exhaustion_as_case_error
from harness.engine.outcome import Outcomes, failure
from harness.engine.video import VideoScoring
from harness.errors import CaseError
from harness.files import sha256_json
from harness.inputs.frames import VideoInfo
from harness.inputs.stream import FrameStream, MiscountedError
from harness.runner.implementations import implementation_of, require_providers
from harness.runner.work import VIDEOS_AHEAD, Job, NetworkSetup, Scored, Setup

if TYPE_CHECKING:
    from harness.networks.loaded import Network

_DECODERS = min(1 + VIDEOS_AHEAD, max(2, os.cpu_count() or 1))  # a decoder has one thread
_Started = tuple[VideoScoring, FrameStream]


def _key(job: Job) -> tuple[str, ...]:
    """A case may come again in a later round, for other metrics."""
    return job.case.sample_id, *job.findings


class JobScorer:
    """Every executor ends in one of these. As a context manager, it lets the networks reuse freed memory."""

    def __init__(self, setup: Setup, device: str) -> None:
        for name, each in setup.metrics.items():
            require_providers(name, each.providers)
        self._implementations = {
            name: implementation_of(name, each.metric) for name, each in setup.metrics.items()
        }
        self._loaded: dict[str, Network] = {}
        self._workplace = Workplace(self._loaded, device, setup.batch_size)
        self._networks = {
            name: {slot: self._load(network) for slot, network in each.networks.items()}
            for name, each in setup.metrics.items()
        }
        self._held = ExitStack()
        self._started: dict[tuple[str, ...], _Started] = {}  # by `_key`

    def __enter__(self) -> Self:
        if self._loaded and self._workplace.device == "cpu":
            self._held.enter_context(reusing_memory())
        return self

    def __exit__(self, *_: object) -> None:
        self.decode_ahead([])
        self._held.close()

    def score_all(self, jobs: Sequence[Job]) -> Scored:
        """While one video is scored, the next ones are being decoded."""
        try:
            for index, job in enumerate(jobs):
                self.decode_ahead(jobs[index : index + _DECODERS])
                yield job, self.score(job)
        finally:
            self.decode_ahead([])

    def decode_ahead(self, jobs: Sequence[Job]) -> None:
        """Start on the first of these, which are to be scored in this order, and give up any others."""
        wanted = {_key(job): job for job in jobs[:_DECODERS]}
        for key in self._started.keys() - wanted.keys():
            self._started.pop(key)[1].close()
        for key, job in wanted.items():
            if key not in self._started:
                self._started[key] = self._start(job, job.video)

    def score(self, job: Job) -> Outcomes:
        try:
            try:
                return self._score(job, job.video)
            except MiscountedError as miscounted:
                return self._score(job, miscounted.actual)
        except MiscountedError:
            error = CaseError("it decodes to different frames each time")
        except CaseError as cause:
            error = cause
        return dict.fromkeys(job.findings, failure(error, job.case.video_name))

    def prepare(self, job: Job, video: VideoInfo) -> VideoScoring:
        """The job's rules, ready for its frames from any source."""
        assignments = {
            name: self._implementations[name].assign(job.case, findings, self._networks[name])
            for name, findings in job.findings.items()
        }
        return VideoScoring(assignments, video, self._workplace)

    def _start(self, job: Job, video: VideoInfo) -> _Started:
        scoring = self.prepare(job, video)
        return scoring, FrameStream(job.case.path("video"), video, scoring.wanted, scoring.scaled)

    def _score(self, job: Job, video: VideoInfo) -> Outcomes:
        started = self._started.pop(_key(job), None)
        scoring, stream = started or self._start(job, video)
        with closing(stream), exhaustion_as_case_error():
            return scoring.score(stream)

    def _load(self, setup: NetworkSetup) -> str:
        """The engine's name for the network. Protocols that pin the same network share one copy."""
        from harness.networks.loaded import Network  # a metric without a network needs no torch

        weight, device = setup.weight, self._workplace.device
        precision = weight.precision["cpu" if device == "cpu" else "cuda"]
        files = [each.file.sha256 for each in (setup, *setup.parts.values())]
        key = sha256_json([weight.network, weight.architecture, precision, files])
        if key not in self._loaded:
            parts = [(name, part.weight, Path(part.file.path)) for name, part in setup.parts.items()]
            self._loaded[key] = Network(weight, Path(setup.file.path), device, parts)
        return key
