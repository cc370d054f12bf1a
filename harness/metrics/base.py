"""What a metric's implementation looks like, and how a protocol finds one."""

import importlib.util
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Generic, TypeVar, get_args

import msgspec

from harness.errors import CaseError, InputError
from harness.inputs.case import Case
from harness.inputs.decoder import Decoder
from harness.inputs.frames import Frame, Pixels, VideoInfo
from harness.protocol.definition import Metric

if TYPE_CHECKING:
    from harness.networks.loaded import Network

Settings = TypeVar("Settings")
NEEDED = "needed"  # in a task's findings, by the time it finishes: the raw value of the metric that it needs


@dataclass(frozen=True)
class Inspection:
    """What a metric may look at before any model loads."""

    case: Case
    video: VideoInfo
    first_frame: Pixels
    decoder: Decoder


@dataclass(frozen=True)
class Task:
    """One metric on one video or clip."""

    case: Case
    video: VideoInfo
    findings: dict[str, Any]  # what `inspect` returned
    network: Callable[[str], "Network"]


@dataclass(frozen=True)
class Measurement:
    raw: float
    details: dict[str, Any] = field(default_factory=dict)
    overlay: bytes | None = None  # a JPEG for the report


class Scorer(ABC, Generic[Settings]):
    """Is given its `wanted` frames in order, then asked to finish.

    Validation builds one too, so `__init__` raises CaseError for what it cannot score and uses no network.
    """

    networks: tuple[str, ...] = ()
    needs_another = False
    wanted: Collection[int]

    def __init__(self, settings: Settings, task: Task) -> None:
        self.settings = settings
        self.task = task
        self.wanted = range(task.video.frame_count)
        self.prepare()

    @staticmethod
    def inspect(settings: Settings, seen: Inspection) -> dict[str, Any]:
        """Checks too costly to repeat. What they find reaches the scorer as `task.findings`."""
        return {}

    @abstractmethod
    def prepare(self) -> None: ...

    @abstractmethod
    def add(self, frame: Frame) -> None: ...

    @abstractmethod
    def finish(self) -> Measurement: ...

    def require_frames(self, count: int) -> None:
        if (found := self.task.video.frame_count) < count:
            raise CaseError(f"too short: {found} frame{'s' * (found != 1)}, and at least {count} are needed")

    def require_side(self, side: int) -> None:
        video = self.task.video
        if min(video.width, video.height) < side:
            raise CaseError(
                f"frames too small: {video.width}x{video.height}, and the network needs {side} pixels a side"
            )


@dataclass(frozen=True)
class Implementation:
    scorer: type[Scorer[Any]]
    settings: Any


def implementation_of(name: str, metric: Metric) -> Implementation:
    """`module/N` is `VERSIONS[N]` of that module here. Its settings are checked against their type."""
    module, version = metric.implementation.split("/")
    path = f"harness.metrics.{module}"
    versions = (
        getattr(importlib.import_module(path), "VERSIONS", {}) if importlib.util.find_spec(path) else {}
    )
    if int(version) not in versions:
        raise InputError(f"{name}: this version of the harness has no implementation {metric.implementation}")
    scorer = versions[int(version)]
    if set(metric.networks) != set(scorer.networks):
        raise InputError(f"{name}: {metric.implementation} needs the networks {list(scorer.networks)}")
    if scorer.needs_another != bool(metric.needs):
        raise InputError(
            f"{name}: {metric.implementation} {'requires' if scorer.needs_another else 'takes no'} `needs`"
        )
    try:
        return Implementation(scorer, msgspec.convert(metric.settings, get_args(scorer.__orig_bases__[0])[0]))
    except msgspec.ValidationError as error:
        raise InputError(f"the settings of {name}: {error}") from None


def rounded(values: Collection[float]) -> list[float]:
    """For details: no float32 network gives more digits."""
    return [round(value, 6) for value in values]
