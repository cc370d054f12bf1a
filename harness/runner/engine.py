"""Score jobs on one device: networks are loaded once, and each video is decoded once."""

import os
from collections.abc import Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import TYPE_CHECKING, Self

import msgspec

from harness.errors import CaseError
from harness.files import sha256_json
from harness.inputs.frames import VideoInfo
from harness.inputs.stream import FrameStream, MiscountedError
from harness.metrics.base import Task, implementation_of
from harness.runner.allocator import reusing_memory
from harness.runner.groups import Assignment, ClipGroup, WholeGroup, make_groups
from harness.runner.work import Job, NetworkSetup, Outcome, Outcomes, Scored, Setup

if TYPE_CHECKING:
    from harness.networks.loaded import Network

_VIDEOS_AT_ONCE = min(4, os.cpu_count() or 1)  # a decoder has one thread
_Started = tuple[list[WholeGroup | ClipGroup], FrameStream]


class Engine:
    def __init__(self, setup: Setup, device: str) -> None:
        self._setup, self._device = setup, device
        self._implementations = {
            name: implementation_of(name, each.metric) for name, each in setup.metrics.items()
        }
        self._loaded: dict[str, Network] = {}
        self._networks = {
            name: {slot: self._load(network) for slot, network in each.networks.items()}
            for name, each in setup.metrics.items()
        }
        self._held = ExitStack()
        self._started: dict[str, _Started] = {}  # by sample_id
        if self._loaded and device == "cpu":
            self._held.enter_context(reusing_memory())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for _groups, stream in self._started.values():
            stream.close()
        self._held.close()

    def score_all(self, jobs: Sequence[Job]) -> Scored:
        """While one video is scored, the next ones are being decoded."""
        for index, job in enumerate(jobs):
            for each in jobs[index : index + _VIDEOS_AT_ONCE]:
                if each.case.sample_id not in self._started:
                    self._started[each.case.sample_id] = self._start(each, each.video)
            yield job, self.score(job)

    def score(self, job: Job) -> Outcomes:
        try:
            try:
                return self._score(job, job.video)
            except MiscountedError as miscounted:
                return self._score(job, miscounted.actual)
        except MiscountedError:
            reason = "it decodes to different frames each time"
        except CaseError as error:
            reason = str(error)
        return dict.fromkeys(job.findings, Outcome("error", reason=f"{job.case.video_name}: {reason}"))

    def _start(self, job: Job, video: VideoInfo) -> _Started:
        assignments = {
            name: Assignment(
                self._implementations[name],
                self._setup.metrics[name].metric.clips,
                Task(job.case, video, dict(findings), self._networks[name].__getitem__),
                self._setup.metrics[name].metric.needs,
            )
            for name, findings in job.findings.items()
        }
        groups = make_groups(assignments, video)
        wanted = set().union(*(group.wanted for group in groups))
        return groups, FrameStream(job.case.path("video"), video, wanted)

    def _score(self, job: Job, video: VideoInfo) -> Outcomes:
        for network in self._loaded.values():
            network.recent.clear()  # no video's score depends on the videos before it
        started = self._started.pop(job.case.sample_id, None)
        groups, stream = started or self._start(job, video)
        with closing(stream):
            for frame in stream:
                for group in groups:
                    group.add(frame)
        return {
            name: msgspec.structs.replace(outcome, details=video.details() | outcome.details)
            for group in groups
            for name, outcome in group.finish().items()
        }

    def _load(self, setup: NetworkSetup) -> "Network":
        """Protocols that pin the same network share one copy."""
        from harness.networks.loaded import Network  # a metric without a network needs no torch

        weight = setup.weight
        precision = weight.precision["cpu" if self._device == "cpu" else "cuda"]
        files = [each.file.sha256 for each in (setup, *setup.parts.values())]
        key = sha256_json([weight.network, weight.architecture, precision, files])
        if key not in self._loaded:
            parts = [(name, part.weight, Path(part.file.path)) for name, part in setup.parts.items()]
            self._loaded[key] = Network(
                weight, Path(setup.file.path), self._device, self._setup.batch_size, parts
            )
        return self._loaded[key]
