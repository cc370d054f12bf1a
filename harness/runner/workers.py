"""Hand jobs to workers that may die, one at a time each. Workers never talk to one another."""

import logging
import queue
import threading
from collections import Counter
from collections.abc import Sequence
from typing import Protocol

from harness.engine.outcome import Outcomes, failure
from harness.errors import OutOfResourcesError, UnavailableError
from harness.runner.work import Job, Scored

log = logging.getLogger(__name__)
_ATTEMPTS = 2  # a worker may die of no fault of its video; a second death is the video's
_STOP_SECONDS = 20


class WorkerDiedError(Exception):
    """`killed` says that something outside ended it, as a system that is short of memory does."""

    def __init__(self, cause: str, killed: bool) -> None:
        super().__init__(cause)
        self.killed = killed


class Worker(Protocol):
    """A process, a container or a Ray actor. One thread calls `start` and `score`, and another `stop`."""

    def start(self) -> None:
        """Return once it has loaded its networks. After a WorkerDiedError, this starts a replacement."""

    def score(self, job: Job) -> Outcomes: ...

    def stop(self) -> None:
        """End it for good. A call that is under way fails."""


def score_with_workers(workers: Sequence[Worker], jobs: Sequence[Job]) -> Scored:
    """The longest videos go first, so that all finish together.

    A worker takes a job only once it has started, so one that cannot be placed strands nothing.
    """
    waiting = queue.SimpleQueue[Job | None]()
    finished = queue.SimpleQueue[tuple[Job, Outcomes | WorkerDiedError] | BaseException]()
    stopping = threading.Event()
    for job in sorted(jobs, key=lambda job: -job.video.frame_count):
        waiting.put(job)

    def serve(worker: Worker) -> None:
        try:
            _start(worker)
            while (job := waiting.get()) and not stopping.is_set():
                try:
                    finished.put((job, worker.score(job)))
                except WorkerDiedError as death:
                    finished.put((job, death))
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
            if isinstance(outcomes, WorkerDiedError):
                deaths[job.case.sample_id] += 1
                if deaths[job.case.sample_id] < _ATTEMPTS:
                    log.warning("a worker died (%s); %s will be scored again", outcomes, job.case.sample_id)
                    waiting.put(job)
                    continue
                outcomes = _after_last_death(job, outcomes)
            left -= 1
            yield job, outcomes
    finally:
        stopping.set()
        for worker in workers:
            waiting.put(None)
            worker.stop()
        for thread in filter(threading.Thread.is_alive, threads):
            thread.join(_STOP_SECONDS)


def _start(worker: Worker) -> None:
    for _ in range(_ATTEMPTS):
        try:
            return worker.start()
        except WorkerDiedError as death:
            cause = str(death)
    raise UnavailableError(f"a worker died {_ATTEMPTS} times while it loaded its networks ({cause})")


def _after_last_death(job: Job, death: WorkerDiedError) -> Outcomes:
    if not death.killed:  # a crash is a bug, which must not be signed as the video's fault
        raise RuntimeError(f"a worker crashed {_ATTEMPTS} times on {job.case.video_name} ({death})")
    reason = f"its worker died {_ATTEMPTS} times ({death}); it may need more memory"
    return dict.fromkeys(job.findings, failure(OutOfResourcesError(reason)))
