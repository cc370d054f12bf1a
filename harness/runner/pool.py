"""Hand jobs to worker processes, one at a time each. Workers never talk to one another."""

import queue
import subprocess
import threading
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import suppress

import msgspec

from harness.errors import InputError, UnavailableError
from harness.files import Record
from harness.processes import describe_exit
from harness.runner.work import Job, Outcome, Outcomes, Reply, Scored, Setup

ATTEMPTS = 2  # a worker may die of no fault of its video; a second death is the video's
_STOP_SECONDS = 20


class _WorkerDiedError(Exception):
    pass


class _Worker:
    def __init__(self, command: Sequence[str], setup: Setup, environment: Mapping[str, str] | None) -> None:
        self._command, self._setup, self._environment = command, setup, environment
        self._process: subprocess.Popen[bytes] | None = None
        self._stopped = False
        self._starting = threading.Lock()

    def score(self, job: Job) -> Outcomes:
        for _ in range(ATTEMPTS):
            if self._process is None or self._process.poll() is not None:
                self._start()
            try:
                return self._ask(job)
            except _WorkerDiedError as death:
                reason = f"its worker died {ATTEMPTS} times ({death}); it may need more memory"
        return dict.fromkeys(job.findings, Outcome("error", reason=reason))

    def stop(self) -> None:
        """Closing its input ends a worker at once, inside a container too."""
        with self._starting:
            self._stopped = True
        if self._process and self._process.stdin:
            with suppress(OSError):
                self._process.stdin.close()
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(_STOP_SECONDS)
            self._process.kill()
            self._process.wait()

    def _start(self) -> None:
        with self._starting:
            if self._stopped:
                raise UnavailableError("the run has stopped")
            self._process = subprocess.Popen(
                self._command,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                env=self._environment,
                start_new_session=True,
            )
        try:
            self._ask(self._setup)
        except _WorkerDiedError as death:
            raise UnavailableError(f"a worker died while it loaded its networks ({death})") from None

    def _ask(self, request: Record) -> Outcomes:
        process = self._process
        assert process and process.stdin and process.stdout
        with suppress(OSError, ValueError):  # a dead worker shows as an empty reply
            process.stdin.write(msgspec.json.encode(request) + b"\n")
            process.stdin.flush()
        line = process.stdout.readline()
        if not line.endswith(b"\n"):
            raise _WorkerDiedError(describe_exit(process.wait()))
        try:
            reply = msgspec.json.decode(line, type=Reply)
        except msgspec.DecodeError as error:
            raise UnavailableError(f"a worker's reply cannot be read: {error}") from None
        if reply.error:
            raise (InputError if reply.bad_input else UnavailableError)(reply.error)
        return reply.outcomes


def score_with_workers(
    commands: Sequence[Sequence[str]],
    setup: Setup,
    jobs: Sequence[Job],
    environment: Mapping[str, str] | None = None,
) -> Scored:
    """Each command starts `harness.runner.worker`. The longest videos go first, so that all finish together."""
    workers = [_Worker(command, setup, environment) for command in commands]
    idle = queue.SimpleQueue[_Worker]()
    for worker in workers:
        idle.put(worker)

    def score(job: Job) -> tuple[Job, Outcomes]:
        worker = idle.get()
        try:
            return job, worker.score(job)
        finally:
            idle.put(worker)

    with ThreadPoolExecutor(len(workers)) as threads:
        try:
            longest_first = sorted(jobs, key=lambda job: -job.video.frame_count)
            for done in as_completed([threads.submit(score, job) for job in longest_first]):
                yield done.result()
        finally:
            threads.shutdown(wait=False, cancel_futures=True)
            for worker in workers:
                worker.stop()
