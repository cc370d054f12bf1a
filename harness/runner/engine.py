"""Score jobs on one device: networks are loaded once, and each video is decoded once."""

from contextlib import ExitStack, closing
from pathlib import Path
from typing import TYPE_CHECKING, Self

import msgspec

from harness.errors import CaseError
from harness.files import sha256_json
from harness.inputs.decoder import Decoder, MiscountedError
from harness.inputs.frames import VideoInfo
from harness.metrics.base import Task, implementation_of
from harness.runner.allocator import reusing_memory
from harness.runner.groups import Assignment, make_groups
from harness.runner.work import Job, NetworkSetup, Outcome, Outcomes, Setup

if TYPE_CHECKING:
    from harness.networks.loaded import Network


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
        self._decoder = self._held.enter_context(Decoder())
        if self._loaded and device == "cpu":
            self._held.enter_context(reusing_memory())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._held.close()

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

    def _score(self, job: Job, video: VideoInfo) -> Outcomes:
        for network in self._loaded.values():
            network.recent.clear()  # no video's score depends on the videos before it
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
        with closing(self._decoder.frames(job.case.path("video"), video, wanted)) as frames:
            for frame in frames:
                for group in groups:
                    group.add(frame)
        described = {
            "width": video.width,
            "height": video.height,
            "frame_count": video.frame_count,
            "fps": video.fps,
            "variable_frame_rate": video.timestamps is not None,
        }
        return {
            name: msgspec.structs.replace(outcome, details=described | outcome.details)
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
