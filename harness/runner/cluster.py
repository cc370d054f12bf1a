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
from harness.errors import HarnessError, InputError, UnavailableError, missing_package
from harness.files import sha256_file
from harness.inputs.fingerprint import fingerprint
from harness.protocol.definition import Weight
from harness.results.manifest import Environment
from harness.runner.environment import describe_environment
from harness.runner.gpu_health import require_usable, watching_for_faults
from harness.runner.jobs import JobScorer
from harness.runner.work import Job, Reply, Rounds, Scored, Setup, Turn
from harness.runner.workers import WorkerDiedError, score_with_workers
from harness.weights.store import WeightFile, obtain

log = logging.getLogger(__name__)
_PLACEMENT_SECONDS = 600  # an autoscaler takes minutes to start a machine
_QUIET_SECONDS = 15
_AUTOSCALER_LABEL = "ray.io/node-group"  # Ray gives it to the nodes of an autoscaler, and to the head too
Shape = dict[str, Any]  # what a worker reserves and where, as options of a Ray actor


class Worker:
    """A Ray actor: it loads its networks once."""

    def __init__(self, device: str) -> None:
        self._device = device
        self._held = ExitStack()  # it is never closed, because an actor is ended from outside
        self._sees_inputs: dict[str, bool] = {}  # by sample_id

    def environment(self) -> Environment | str:
        """A text says why this node's GPU cannot be used."""
        try:
            return describe_environment([self._device])
        except HarnessError as error:
            return str(error)

    def load(self, setup: Setup, promised: Environment) -> Reply:
        return Reply.of(partial(self._load, setup, promised))

    def score(self, turn: Turn) -> Reply:
        return Reply.of(partial(self._score, turn))

    def _load(self, setup: Setup, promised: Environment) -> None:
        if (found := describe_environment([self._device])) != promised:
            raise UnavailableError(
                f"the cluster's nodes differ in code, libraries or device: {found} and {promised}"
            )
        require_usable(self._device)
        setup = setup.with_files(_on_this_node)
        with watching_for_faults(self._device):
            self._scorer = self._held.enter_context(JobScorer(setup, self._device))

    def _score(self, turn: Turn) -> Outcomes:
        with watching_for_faults(self._device):
            self._scorer.decode_ahead(list(filter(self._has_inputs, [turn.job, *turn.upcoming])))
            if self._has_inputs(turn.job):
                return self._scorer.score(turn.job)
        reason = "a node of the cluster sees other input files at the same paths, or none"
        return dict.fromkeys(turn.job.findings, Outcome("error", reason=reason))

    def _has_inputs(self, job: Job) -> bool:
        if job.case.sample_id not in self._sees_inputs:
            self._sees_inputs[job.case.sample_id] = fingerprint(job.case).digests == job.inputs
        return self._sees_inputs[job.case.sample_id]


def _on_this_node(weight: Weight, file: WeightFile) -> WeightFile:
    """The runner's copy of the weight if this node can see it; else the node's own."""
    path = Path(file.path)
    if path.is_file() and sha256_file(path) == file.sha256:
        return file
    return obtain(replace(weight, sha256=file.sha256))


def _choose_device(nodes: Sequence[dict[str, Any]], choice: str) -> str:
    """Ray does not say which nodes an autoscaler could add, so there `auto` refuses to guess."""
    grows = any(_AUTOSCALER_LABEL in node["Labels"] for node in nodes)
    cpus, gpus = (any(node["Resources"].get(kind, 0) >= 1 for node in nodes) for kind in ("CPU", "GPU"))
    if choice != "cpu" and (gpus or (grows and choice == "cuda")):
        return "cuda:0"
    if choice == "cuda":
        raise UnavailableError("--device cuda: the Ray cluster has no GPU; start a node that has one")
    if choice == "auto" and grows:
        raise UnavailableError(
            "the Ray cluster has no GPU now, but its autoscaler may add some. Add --device cuda to ask "
            "for one, or --device cpu"
        )
    if not cpus and not grows:
        raise UnavailableError("the Ray cluster has no CPU to score on")
    if choice == "auto":
        log.warning("no node of the Ray cluster has a GPU now, so the videos are scored on CPUs")
    return "cpu"


def _worker_shapes(nodes: Sequence[dict[str, Any]], device: str) -> list[Shape]:
    """Ray gives a worker as many threads as it reserves cores."""
    if device == "cpu":
        return _whole_nodes({node["NodeID"]: int(node["Resources"].get("CPU", 0)) for node in nodes})
    sizes = [(int(node["Resources"].get("CPU", 0)), int(node["Resources"].get("GPU", 0))) for node in nodes]
    # Every worker takes the smallest share of any node, so that all fit wherever Ray puts them.
    share = min((cores // gpus for cores, gpus in sizes if gpus), default=0)
    return [{"num_gpus": 1, "num_cpus": share}] * sum(gpus for _, gpus in sizes)


def _whole_nodes(cores: dict[str, int]) -> list[Shape]:
    """A smaller node's worker is tied to it. On a larger node, it would keep that node's own worker out."""
    from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

    shapes: list[Shape] = []
    for node in sorted(filter(cores.get, cores), key=lambda node: -cores[node]):
        shapes.append({"num_cpus": cores[node]})
        if cores[node] < shapes[0]["num_cpus"]:
            shapes[-1]["scheduling_strategy"] = NodeAffinitySchedulingStrategy(node, soft=True)
    return shapes


class RayExecutor:
    """One worker per GPU, with its share of the node's cores. On CPUs, one per node with all of its cores."""

    def __init__(self, ray: Any, device: str) -> None:
        self.ray = ray
        self._device = _choose_device(self._nodes(), device)
        first = self.spawn({"num_cpus": 1} if self._device == "cpu" else {"num_gpus": 1, "num_cpus": 0})
        try:
            self._environment = self._describe(first)
            self._shapes = _worker_shapes(self._nodes(), self._device)  # an autoscaler may have added nodes
        finally:
            ray.kill(first)
        if not self._shapes:
            raise UnavailableError("the Ray cluster has just lost its nodes; run again")

    def _nodes(self) -> list[dict[str, Any]]:
        return [node for node in self.ray.nodes() if node["Alive"]]

    def _describe(self, worker: Any) -> Environment:
        call = worker.environment.remote()
        if not self.ray.wait([call], timeout=_QUIET_SECONDS)[0]:
            log.info("waiting for the Ray cluster to place a worker")
        try:
            environment: Environment | str = self.ray.get(call, timeout=_PLACEMENT_SECONDS)
        except self.ray.exceptions.GetTimeoutError:
            raise self.no_room() from None
        except self.ray.exceptions.RayError as error:
            raise UnavailableError(
                f"no Ray worker starts; is the harness installed on every node? {error}"
            ) from None
        if isinstance(environment, str):
            raise UnavailableError(f"on a node of the Ray cluster, {environment}")
        return environment

    def no_room(self) -> UnavailableError:
        return UnavailableError(
            f"the Ray cluster is busy: for {_PLACEMENT_SECONDS} s it had no room for a worker on "
            f"{'CPUs' if self._device == 'cpu' else 'a GPU'}. See `ray status`; the same command resumes"
        )

    def environment(self) -> Environment:
        return self._environment

    def score(self, setup: Setup, jobs: Sequence[Job], rounds: Rounds) -> Scored:
        placed: set[_Actor] = set()
        return score_with_workers([_Actor(self, shape, setup, placed) for shape in self._shapes], rounds)

    def spawn(self, shape: Shape) -> Any:
        return self.ray.remote(Worker).options(**shape).remote(self._device)


class _Actor:
    """The runner's end of a `Worker`. `placed` holds those of the run that have found room on a node."""

    def __init__(self, cluster: RayExecutor, shape: Shape, setup: Setup, placed: set["_Actor"]) -> None:
        self._cluster, self._shape, self._setup, self._placed = cluster, shape, setup, placed
        self._handle: Any = None
        self._stopped = False
        self._starting = threading.Lock()

    def start(self) -> None:
        self._end_actor()  # One whose GPU failed is still there, and holds that GPU.
        with self._starting:
            if self._stopped:
                raise UnavailableError("the run has stopped")
            self._handle = self._cluster.spawn(self._shape)
        alive = self._handle.environment.remote()
        while not self._cluster.ray.wait([alive], timeout=_PLACEMENT_SECONDS)[0]:
            if not self._placed:
                raise self._cluster.no_room()
        self._placed.add(self)
        self._get(self._handle.load.remote(self._setup, self._cluster.environment()))

    def score(self, turn: Turn) -> Outcomes:
        return self._get(self._handle.score.remote(turn))

    def stop(self) -> None:
        with self._starting:
            self._stopped = True
        self._end_actor()

    def _end_actor(self) -> None:
        self._placed.discard(self)
        if self._handle:
            self._cluster.ray.kill(self._handle)

    def _get(self, call: Any) -> Outcomes:
        ray = self._cluster.ray
        try:
            reply: Reply = ray.get(call)
        except ray.exceptions.RayTaskError:
            raise
        except ray.exceptions.RayError as error:  # Ray does not say whether it was killed or crashed
            raise WorkerDiedError(type(error).__name__, killed=True) from None
        return reply.unwrap()


def _connect(ray: Any, address: str, tries: int = 5) -> None:
    """Behind a ray:// address, the head starts a server for each client. On a busy head, that may die at once."""
    try:
        ray.init(address, log_to_driver=False, logging_level=logging.ERROR)
    except ConnectionError as error:
        if tries == 1 or "Starting Ray client server failed" not in str(error):
            raise
        _connect(ray, address, tries - 1)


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
            _connect(ray, address)
    except (ConnectionError, ValueError) as error:
        raise UnavailableError(f"no Ray cluster answers at {address}: {error}") from None
    except RuntimeError as error:
        if "Version mismatch" not in str(error):
            raise
        raise UnavailableError(
            f"the Ray cluster at {address} has other versions than this command. {str(error).strip()}\n"
            "Run the command in the same installation or image as the nodes"
        ) from None
    try:
        yield RayExecutor(ray, device)
    finally:
        if not connected:
            ray.shutdown()
