"""Hand jobs to workers that may die, and replace those that do. Workers never talk to one another."""

import logging
import queue
import threading
from collections import Counter
from collections.abc import Sequence
from typing import Protocol

from harness.engine.outcome import Outcomes, failure
from harness.errors import OutOfResourcesError, UnavailableError
from harness.runner.backlog import Backlog
from harness.runner.gpu_health import GpuFaultError
from harness.runner.work import Job, Rounds, Scored, Turn

log = logging.getLogger(__name__)
_ATTEMPTS = 2  # a worker may die of no fault of its video; a second death is the video's
_STOP_SECONDS = 20


class WorkerDiedError(Exception):
    """`killed` says that something outside ended it, as a system that is short of memory does."""

    def __init__(self, cause: str, killed: bool) -> None:
        super().__init__(cause)
        self.killed = killed


_Death = WorkerDiedError | GpuFaultError  # a worker whose GPU has failed is as good as dead


class Worker(Protocol):
    """A process, a container or a Ray actor. One thread calls `start` and `score`, and another `stop`."""

    def start(self) -> None:
        """Return once it has loaded its networks. A second call ends it and starts a replacement."""

    def score(self, turn: Turn) -> Outcomes: ...

    def stop(self) -> None:
        """End it for good. A call that is under way fails."""


def score_with_workers(workers: Sequence[Worker], rounds: Rounds) -> Scored:
    """A worker takes jobs only once it has started, so one that cannot be placed strands nothing.

    A death is charged to the video that was being scored, and never to those that were being decoded ahead.
    """
    jobs = next(rounds, ())
    backlog = Backlog(jobs)
    finished = queue.SimpleQueue[tuple[Job, Outcomes | _Death] | BaseException]()

    def serve(worker: Worker) -> None:
        try:
            _start(worker)
            while turn := backlog.next_turn(worker):
                try:
                    finished.put((turn.job, worker.score(turn)))
                except (WorkerDiedError, GpuFaultError) as death:
                    finished.put((turn.job, death))
                    _start(worker)
        except BaseException as error:
            finished.put(error)

    workers = workers[: len(jobs)]
    threads = [threading.Thread(target=serve, args=(worker,), daemon=True) for worker in workers]
    deaths, left = Counter[str](), len(jobs)
    try:
        for thread in threads:
            thread.start()
        while left:
            if isinstance(message := finished.get(), BaseException):
                raise message
            job, outcomes = message
            if isinstance(outcomes, _Death):
                deaths[job.case.sample_id] += 1
                if deaths[job.case.sample_id] < _ATTEMPTS:
                    log.warning(
                        "a worker was lost: %s; %s will be scored again", outcomes, job.case.sample_id
                    )
                    backlog.retry(job)
                    continue
                outcomes = _after_last_death(job, outcomes)
            left -= 1
            yield job, outcomes
            if not left:
                backlog.add(jobs := next(rounds, ()))
                left = len(jobs)
    finally:
        backlog.close()
        for worker in workers:
            worker.stop()
        for thread in filter(threading.Thread.is_alive, threads):
            thread.join(_STOP_SECONDS)


def _start(worker: Worker) -> None:
    for _ in range(_ATTEMPTS):
        try:
            return worker.start()
        except (WorkerDiedError, GpuFaultError) as death:
            cause = str(death)
    raise UnavailableError(f"a worker died {_ATTEMPTS} times while it loaded its networks ({cause})")


def _after_last_death(job: Job, death: _Death) -> Outcomes:
    if isinstance(death, GpuFaultError):
        reason = f"the GPU failed {_ATTEMPTS} times ({death.brief}); another device may score it"
        return dict.fromkeys(job.findings, failure(OutOfResourcesError(reason)))
    if not death.killed:  # a crash is a bug, which must not be signed as the video's fault
        raise RuntimeError(f"a worker crashed {_ATTEMPTS} times on {job.case.video_name} ({death})")
    reason = f"its worker died {_ATTEMPTS} times ({death}); it may need more memory"
    return dict.fromkeys(job.findings, failure(OutOfResourcesError(reason)))
