"""Decide which worker scores which job next."""

import threading
from collections import defaultdict, deque
from collections.abc import Sequence

from harness.runner.work import VIDEOS_AHEAD, Job, Turn


class Backlog:
    """The jobs that no worker is scoring yet. The longest go first, so that all workers finish together.

    Each worker has a few set aside, which it decodes ahead. A worker that runs out takes those of another, so
    no job waits for a worker that is slow, dead or without a place.
    """

    def __init__(self, jobs: Sequence[Job]) -> None:
        self._free = deque[Job]()
        self._set_aside: dict[object, deque[Job]] = defaultdict(deque)
        self._retries: deque[Job] = deque()
        self._closed = False
        self._changed = threading.Condition()
        self.add(jobs)

    def add(self, jobs: Sequence[Job]) -> None:
        with self._changed:
            self._free.extend(sorted(jobs, key=lambda job: -job.video.frame_count))
            self._changed.notify_all()

    def next_turn(self, worker: object) -> Turn | None:
        """This waits while there is no job, since one may come back. It returns None once the backlog is closed."""
        with self._changed:
            own = self._set_aside[worker]
            while not self._closed:
                while self._free and len(own) <= VIDEOS_AHEAD:
                    own.append(self._free.popleft())
                if source := own or max(self._set_aside.values(), key=len) or self._retries:
                    job = source.popleft()
                    return Turn(job, list(own))
                self._changed.wait()
            return None

    def retry(self, job: Job) -> None:
        """The job will be scored last and with nothing decoded beside it, so a second failure is its own."""
        with self._changed:
            self._retries.append(job)
            self._changed.notify()

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify_all()
