"""What passes between the runner and whatever scores: this process, a worker, a container or a cluster."""

from collections.abc import Callable, Generator, Sequence
from typing import Any, Protocol

from harness.errors import CaseError
from harness.files import Record
from harness.inputs.case import Case
from harness.inputs.frames import VideoInfo
from harness.protocol.definition import Metric, Weight
from harness.results.manifest import Environment
from harness.results.rows import Status
from harness.weights.store import WeightFile


class NetworkSetup(Record, frozen=True):
    weight: Weight
    file: WeightFile
    parts: dict[str, "NetworkSetup"] = {}

    def with_files(self, locate: "Locate") -> "NetworkSetup":
        parts = {name: part.with_files(locate) for name, part in self.parts.items()}
        return NetworkSetup(self.weight, locate(self.weight, self.file), parts)


Locate = Callable[[Weight, WeightFile], WeightFile]


class MetricSetup(Record, frozen=True):
    metric: Metric
    networks: dict[str, NetworkSetup]


class Setup(Record, frozen=True):
    metrics: dict[str, MetricSetup]
    batch_size: int | None = None

    def with_files(self, locate: Locate) -> "Setup":
        """For a place that sees the weights under other paths."""
        metrics = {
            name: MetricSetup(
                each.metric, {slot: network.with_files(locate) for slot, network in each.networks.items()}
            )
            for name, each in self.metrics.items()
        }
        return Setup(metrics, self.batch_size)


class Job(Record, frozen=True):
    case: Case
    inputs: dict[str, str]  # the digests of its files
    video: VideoInfo
    findings: dict[str, dict[str, Any]]  # for each metric to score, what validation found


class Outcome(Record, frozen=True):
    status: Status
    raw: float | None = None
    reason: str | None = None
    details: dict[str, Any] = {}
    overlay: bytes | None = None


Outcomes = dict[str, Outcome]  # by metric
Scored = Generator[tuple[Job, Outcomes], None, None]


class Reply(Record, frozen=True):
    """From a worker: a job's outcomes, or why it cannot go on."""

    outcomes: Outcomes = {}
    error: str | None = None
    bad_input: bool = False


def failure(error: CaseError) -> Outcome:
    return Outcome(error.status, reason=str(error), details=error.details)


class Executor(Protocol):
    def environment(self) -> Environment:
        """Where the scores will be computed."""

    def score(self, setup: Setup, jobs: Sequence[Job]) -> Scored:
        """Every job once, in any order."""
