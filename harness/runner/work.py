"""What passes between the runner and whatever scores: this process, a worker, a container or a cluster."""

import traceback
from collections.abc import Callable, Generator, Iterator, Sequence
from typing import Any, Literal, Protocol

from msgspec.structs import replace

from harness.engine.outcome import Outcomes
from harness.errors import HarnessError, InputError, UnavailableError
from harness.files import Record
from harness.inputs.case import Case
from harness.inputs.frames import VideoInfo
from harness.protocol.definition import Metric, Weight
from harness.results.manifest import Environment, Provider
from harness.runner.gpu_health import GpuFaultError
from harness.weights.store import WeightFile

VIDEOS_AHEAD = 3  # the most that are decoded while another is scored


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
    providers: dict[str, Provider] = {}  # the other packages that supply its rule and its networks


class Setup(Record, frozen=True):
    metrics: dict[str, MetricSetup]
    batch_size: int | None = None

    def with_files(self, locate: Locate) -> "Setup":
        """For a place that sees the weights under other paths."""
        metrics = {
            name: replace(
                each, networks={slot: network.with_files(locate) for slot, network in each.networks.items()}
            )
            for name, each in self.metrics.items()
        }
        return Setup(metrics, self.batch_size)


class Job(Record, frozen=True):
    case: Case
    inputs: dict[str, str]  # the digests of its files
    video: VideoInfo
    findings: dict[str, dict[str, Any]]  # for each metric to score, what validation found


class Turn(Record, frozen=True):
    """A worker scores `job`, and may meanwhile decode the `upcoming` ones. Those can still go to another worker."""

    job: Job
    upcoming: list[Job] = []


Scored = Generator[tuple[Job, Outcomes], None, None]
# A round may depend on the outcomes of the earlier ones, so it is taken only after all of those have been yielded.
Rounds = Iterator[Sequence[Job]]


_ERRORS: dict[str, Callable[[str], Exception]] = {
    "input": InputError,
    "environment": UnavailableError,
    "gpu": GpuFaultError,
    "bug": RuntimeError,
}


class Reply(Record, frozen=True):
    """From a worker: a job's outcomes, or why it cannot go on."""

    outcomes: Outcomes = {}
    error: str | None = None
    cause: Literal["input", "environment", "gpu", "bug"] = "environment"

    @classmethod
    def of(cls, work: Callable[[], Outcomes | None]) -> "Reply":
        try:
            return cls(work() or {})
        except GpuFaultError as fault:
            traceback.print_exception(fault.__cause__)  # The row will say only which failure it was.
            return cls(error=fault.brief, cause="gpu")
        except (HarnessError, OSError) as error:
            return cls(error=str(error), cause="input" if isinstance(error, InputError) else "environment")
        except Exception:
            return cls(error=f"a worker failed:\n\n{traceback.format_exc()}", cause="bug")

    def unwrap(self) -> Outcomes:
        """The outcomes, or the worker's error raised again in the runner."""
        if self.error is not None:
            raise _ERRORS[self.cause](self.error)
        return self.outcomes


class Executor(Protocol):
    def environment(self) -> Environment:
        """Where the scores will be computed."""

    def score(self, setup: Setup, jobs: Sequence[Job], rounds: Rounds) -> Scored:
        """Every job of each round once, in any order, with the networks loaded once for all rounds.

        A round holds some of the `jobs`, each with some of its metrics.
        """
