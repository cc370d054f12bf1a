"""Score on a Ray cluster. Every node must see the inputs under the same paths."""

import logging
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from harness.engine.outcome import Outcome, Outcomes
from harness.errors import InputError, UnavailableError, missing_package
from harness.files import sha256_file
from harness.inputs.fingerprint import fingerprint
from harness.protocol.definition import Weight
from harness.results.manifest import Environment
from harness.runner.environment import describe_environment
from harness.runner.jobs import JobScorer
from harness.runner.work import Job, Reply, Scored, Setup
from harness.runner.workers import WorkerDiedError, score_with_workers
from harness.weights.store import WeightFile, obtain

_PLACEMENT_SECONDS = 120


class Worker:
    """A Ray actor: it loads its networks once."""

    def __init__(self, device: str) -> None:
        self._device = device
        self._held = ExitStack()  # it is never closed, because an actor is ended from outside

    def environment(self) -> Environment:
        return describe_environment([self._device])

    def load(self, setup: Setup, promised: Environment) -> Reply:
        return Reply.of(partial(self._load, setup, promised))

    def score(self, job: Job) -> Reply:
        return Reply.of(partial(self._score, job))

    def _load(self, setup: Setup, promised: Environment) -> None:
        if (found := self.environment()) != promised:
            raise UnavailableError(
                f"the cluster's nodes differ in code, libraries or device: {found} and {promised}"
            )
        self._scorer = self._held.enter_context(JobScorer(setup.with_files(_on_this_node), self._device))

    def _score(self, job: Job) -> Outcomes:
        if fingerprint(job.case).digests != job.inputs:
            reason = "a node of the cluster sees other input files at the same paths, or none"
            return dict.fromkeys(job.findings, Outcome("error", reason=reason))
        return self._scorer.score(job)


def _on_this_node(weight: Weight, file: WeightFile) -> WeightFile:
    """The runner's copy of the weight if this node can see it; else the node's own."""
    path = Path(file.path)
    if path.is_file() and sha256_file(path) == file.sha256:
        return file
    return obtain(replace(weight, sha256=file.sha256))


class RayExecutor:
    """One worker per GPU or, on CPUs, one per node with all of its cores."""

    def __init__(self, ray: Any, device: str) -> None:
        self.ray = ray
        nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
        gpus = int(sum(node.get("GPU", 0) for node in nodes))
        if device == "cuda" and not gpus:
            raise UnavailableError("--device cuda: the Ray cluster has no GPU")
        self._device = "cuda:0" if gpus and device != "cpu" else "cpu"
        cores = [int(node["CPU"]) for node in nodes if node.get("CPU", 0) >= 1]
        self._shapes = [{"num_cpus": each} for each in sorted(cores, reverse=True)]
        if self._device != "cpu":
            self._shapes = [{"num_gpus": 1, "num_cpus": 0}] * gpus
        if not self._shapes:
            raise UnavailableError("the Ray cluster has no CPU to score on")
        first = self.spawn(self._shapes[-1])
        try:
            self._environment: Environment = ray.get(first.environment.remote(), timeout=_PLACEMENT_SECONDS)
        except ray.exceptions.RayError as error:
            raise UnavailableError(
                f"no Ray worker starts; is the harness installed on every node? {error}"
            ) from None
        finally:
            ray.kill(first)

    def environment(self) -> Environment:
        return self._environment

    def score(self, setup: Setup, jobs: Sequence[Job]) -> Scored:
        placed: set[_Actor] = set()
        return score_with_workers([_Actor(self, shape, setup, placed) for shape in self._shapes], jobs)

    def spawn(self, shape: dict[str, int]) -> Any:
        return self.ray.remote(Worker).options(**shape).remote(self._device)


class _Actor:
    """The runner's end of a `Worker`. `placed` holds those of the run that have found room on a node."""

    def __init__(
        self, cluster: RayExecutor, shape: dict[str, int], setup: Setup, placed: set["_Actor"]
    ) -> None:
        self._cluster, self._shape, self._setup, self._placed = cluster, shape, setup, placed
        self._handle: Any = None
        self._stopped = False
        self._starting = threading.Lock()

    def start(self) -> None:
        with self._starting:
            if self._stopped:
                raise UnavailableError("the run has stopped")
            self._handle = self._cluster.spawn(self._shape)
        alive = self._handle.environment.remote()
        while not self._cluster.ray.wait([alive], timeout=_PLACEMENT_SECONDS)[0]:
            if not self._placed:
                raise UnavailableError("the Ray cluster has no room for a worker; run again to resume")
        self._placed.add(self)
        self._get(self._handle.load.remote(self._setup, self._cluster.environment()))

    def score(self, job: Job) -> Outcomes:
        return self._get(self._handle.score.remote(job))

    def stop(self) -> None:
        with self._starting:
            self._stopped = True
        if self._handle:
            self._cluster.ray.kill(self._handle)

    def _get(self, call: Any) -> Outcomes:
        ray = self._cluster.ray
        try:
            reply: Reply = ray.get(call)
        except ray.exceptions.RayTaskError:
            raise
        except ray.exceptions.RayError as error:  # Ray does not say whether it was killed or crashed
            self._placed.discard(self)
            ray.kill(self._handle)
            raise WorkerDiedError(type(error).__name__, killed=True) from None
        return reply.unwrap()


@contextmanager
def ray_executor(address: str, device: str) -> Iterator[RayExecutor]:
    if device not in ("auto", "cpu", "cuda"):
        raise InputError("with --ray, --device is auto, cpu or cuda")
    try:
        import ray
    except ModuleNotFoundError as error:
        raise missing_package("--ray", error, "ray") from None
    connected = ray.is_initialized()  # by the caller, who then keeps the connection
    try:
        if not connected:
            ray.init(address, log_to_driver=False, logging_level=logging.ERROR)
    except (ConnectionError, ValueError) as error:
        raise UnavailableError(f"no Ray cluster answers at {address}: {error}") from None
    try:
        yield RayExecutor(ray, device)
    finally:
        if not connected:
            ray.shutdown()
