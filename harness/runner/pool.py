"""Workers that are child processes: one for each GPU, on this machine or in a container."""

import signal
import subprocess
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress

import msgspec

from harness.engine.outcome import Outcomes
from harness.errors import UnavailableError
from harness.files import Record
from harness.processes import describe_exit
from harness.runner.work import Reply, Rounds, Scored, Setup, Turn
from harness.runner.workers import WorkerDiedError, score_with_workers

_STOP_SECONDS = 20
# A container engine reports its container's signal as 128 more than the signal's number.
_KILLED = {code for each in (signal.SIGKILL, signal.SIGTERM) for code in (-each, 128 + each)}


def score_with_processes(
    commands: Sequence[Sequence[str]],
    setup: Setup,
    rounds: Rounds,
    environment: Mapping[str, str] | None = None,
) -> Scored:
    """Each command starts `harness.runner.worker_process`."""
    return score_with_workers([_Process(command, setup, environment) for command in commands], rounds)


class _Process:
    def __init__(self, command: Sequence[str], setup: Setup, environment: Mapping[str, str] | None) -> None:
        self._command, self._setup, self._environment = command, setup, environment
        self._process: subprocess.Popen[bytes] | None = None
        self._stopped = False
        self._starting = threading.Lock()

    def start(self) -> None:
        self._end_process()  # One whose GPU failed is still there, and holds the GPU's memory.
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
        self._ask(self._setup)

    def score(self, turn: Turn) -> Outcomes:
        return self._ask(turn)

    def stop(self) -> None:
        with self._starting:
            self._stopped = True
        self._end_process()

    def _end_process(self) -> None:
        """Closing its input ends a worker at once, inside a container too."""
        if (process := self._process) and process.stdin:
            with suppress(OSError):
                process.stdin.close()
            with suppress(subprocess.TimeoutExpired):
                process.wait(_STOP_SECONDS)
            process.kill()
            process.wait()

    def _ask(self, request: Record) -> Outcomes:
        process = self._process
        assert process and process.stdin and process.stdout
        with suppress(OSError, ValueError):  # a dead worker shows as an empty reply
            process.stdin.write(msgspec.json.encode(request) + b"\n")
            process.stdin.flush()
        line = process.stdout.readline()
        if not line.endswith(b"\n"):
            code = process.wait()
            raise WorkerDiedError(describe_exit(code), killed=code in _KILLED)
        try:
            return msgspec.json.decode(line, type=Reply).unwrap()
        except msgspec.DecodeError as error:
            raise UnavailableError(f"a worker's reply cannot be read: {error}") from None
