"""Score on a Ray cluster. Every node must see the inputs under the same paths."""

import logging
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from harness.errors import HarnessError, InputError, UnavailableError, missing_package
from harness.files import sha256_file
from harness.inputs.fingerprint import fingerprint
from harness.protocol.definition import Weight
from harness.results.manifest import Environment
from harness.runner.environment import describe_environment
from harness.runner.pool import ATTEMPTS
from harness.runner.work import Job, Outcome, Outcomes, Scored, Setup
from harness.weights.store import WeightFile, obtain

if TYPE_CHECKING:
    from harness.runner.engine import Engine

log = logging.getLogger(__name__)
_PLACEMENT_SECONDS = 120


class Worker:
    """A Ray actor: it loads its networks once."""

    def __init__(self, device: str) -> None:
        self._device = device
        self._engine: Engine | None = None

    def environment(self) -> Environment:
        return describe_environment([self._device])

    def score(self, setup: Setup, job: Job, promised: Environment) -> Outcomes:
        if self._engine is None:
            from harness.runner.engine import Engine

            if (found := self.environment()) != promised:
                raise UnavailableError(
                    f"the cluster's nodes differ in code, libraries or device: {found} and {promised}"
                )
            self._engine = Engine(setup.with_files(_on_this_node), self._device)
        if fingerprint(job.case).digests != job.inputs:
            reason = "a node of the cluster sees other input files at the same paths, or none"
            return dict.fromkeys(job.findings, Outcome("error", reason=reason))
        return self._engine.score(job)


def _on_this_node(weight: Weight, file: WeightFile) -> WeightFile:
    """The runner's copy of the weight if this node can see it; else the node's own."""
    path = Path(file.path)
    if path.is_file() and sha256_file(path) == file.sha256:
        return file
    return obtain(replace(weight, sha256=file.sha256))


class RayExecutor:
    """One worker per GPU or, on CPUs, one per node with all of its cores."""

    def __init__(self, ray: Any, device: str) -> None:
        self._ray = ray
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
        first = self._spawn(self._shapes[-1])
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
        """A worker gets a job only once it has been placed, so a lost node strands nothing."""
        ray, waiting = self._ray, deque(sorted(jobs, key=lambda job: -job.video.frame_count))
        deaths: Counter[str] = Counter()
        running: dict[Any, tuple[Any, dict[str, int], Job | None]] = {}

        def start(shape: dict[str, int]) -> None:
            worker = self._spawn(shape)
            running[worker.environment.remote()] = (worker, shape, None)

        for shape in self._shapes[: len(jobs)]:
            start(shape)
        try:
            while waiting or any(job for _, _, job in running.values()):
                busy = any(job for _, _, job in running.values())
                ready, _ = ray.wait(list(running), timeout=None if busy else _PLACEMENT_SECONDS)
                if not ready:
                    raise UnavailableError("the Ray cluster has no room for a worker; run again to resume")
                worker, shape, job = running.pop(ready[0])
                try:
                    outcomes = ray.get(ready[0])
                except ray.exceptions.RayTaskError as error:
                    raise (
                        error.cause if isinstance(error.cause, HarnessError | OSError) else error
                    ) from None
                except ray.exceptions.RayError:
                    log.warning("a Ray worker died; its case will be scored again")
                    ray.kill(worker)
                    deaths[job.case.sample_id if job else ""] += 1
                    if deaths[""] > ATTEMPTS * len(self._shapes):
                        raise UnavailableError("Ray workers keep dying as they start") from None
                    start(shape)
                    if job and deaths[job.case.sample_id] < ATTEMPTS:
                        waiting.appendleft(job)
                    elif job:
                        yield (
                            job,
                            dict.fromkeys(
                                job.findings, Outcome("error", reason=f"its worker died {ATTEMPTS} times")
                            ),
                        )
                    continue
                if waiting:
                    following = waiting.popleft()
                    running[worker.score.remote(setup, following, self._environment)] = (
                        worker,
                        shape,
                        following,
                    )
                else:
                    ray.kill(worker)  # makes room for a replacement, should another worker die
                if job:
                    yield job, outcomes
        finally:
            for worker, _, _ in running.values():
                ray.kill(worker)

    def _spawn(self, shape: dict[str, int]) -> Any:
        return self._ray.remote(Worker).options(**shape).remote(self._device)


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
