"""Score on this machine: on the CPU in this process, or with one worker for each GPU."""

from collections.abc import Sequence

from harness.processes import child_environment, python_command
from harness.results.manifest import Environment
from harness.runner.environment import describe_environment, resolve_devices
from harness.runner.pool import score_with_processes
from harness.runner.work import Job, Rounds, Scored, Setup


def needs_workers(devices: Sequence[str]) -> bool:
    """Even a single GPU gets a worker process, because only a new process can go on after a CUDA error.

    A check that pretends to have a GPU within its own process replaces this function.
    """
    return list(devices) != ["cpu"]


class LocalExecutor:
    def __init__(self, device: str = "auto") -> None:
        self.devices = resolve_devices(device)

    def environment(self) -> Environment:
        return describe_environment(self.devices)

    def score(self, setup: Setup, jobs: Sequence[Job], rounds: Rounds) -> Scored:
        if needs_workers(self.devices):
            commands = [[*python_command("harness.runner.worker_process"), device] for device in self.devices]
            yield from score_with_processes(commands, setup, rounds, child_environment())
            return
        from harness.runner.jobs import JobScorer

        with JobScorer(setup, self.devices[0]) as scorer:
            for due in rounds:
                yield from scorer.score_all(due)
