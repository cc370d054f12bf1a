"""What a test puts into a worker, in a process or a Ray actor: a stub GPU, faults, and a log of its steps.

The folder holds `faults`, with a line "SAMPLE_ID FAULT" for each time that scoring that video shall fail, and `log`.
A fault is `cuda` or a signal's name. The line "card old" gives the next worker a card that torch has no kernels for.
"""

import os
import signal
import sys
from pathlib import Path

import pytest
from filelock import FileLock

from harness.runner import environment, gpu_health, jobs, worker_process
from tests.support import gpus


class Script:
    def __init__(self, folder):
        self.folder = Path(folder)

    def reset(self, *faults):
        self.folder.mkdir(exist_ok=True)
        (self.folder / "faults").write_text("".join(f"{each}\n" for each in faults))
        (self.folder / "log").write_text("")
        return self

    def take_fault(self, sample_id):
        with FileLock(self.folder / "lock"):
            faults = (self.folder / "faults").read_text().splitlines(keepends=True)
            if fault := next((each for each in faults if each.split()[0] == sample_id), None):
                faults.remove(fault)
                (self.folder / "faults").write_text("".join(faults))
        return fault and fault.split()[1]

    def note(self, step, subject):
        with (self.folder / "log").open("a") as log:
            log.write(f"{os.getpid()} {step} {subject}\n")

    def steps(self, *kinds):
        """Each as (process, step, subject)."""
        lines = [tuple(line.split()) for line in (self.folder / "log").read_text().splitlines()]
        return [line for line in lines if line[1] in kinds]

    def command(self):
        """In place of the command that starts `worker_process`."""
        return [sys.executable, "-m", __name__, str(self.folder)]

    def install(self):
        """The work itself is done on the CPU."""
        patch, broken = pytest.MonkeyPatch(), []
        create, start, score = jobs.JobScorer.__init__, jobs.JobScorer._start, jobs.JobScorer.score

        def run_kernel(device):
            if broken:
                raise RuntimeError(gpus.ILLEGAL_ACCESS)

        if self.take_fault("card"):
            gpus.install_card(patch, capability=(7, 0), failure=lambda: gpus.NO_KERNEL)
        else:  # This spares each worker the import of torch.
            patch.setattr(gpu_health, "_run_kernel", run_kernel)
            patch.setattr(environment, "_gpu_names", lambda devices: "Stub card")

        def noted_start(scorer, job, video):
            self.note("decode", job.case.sample_id)
            return start(scorer, job, video)

        def faulty_score(scorer, job):
            self.note("score", job.case.sample_id)
            if (fault := self.take_fault(job.case.sample_id)) == "cuda" or broken:
                broken.append(True)
                raise RuntimeError("an error of some library, which does not name its cause")
            if fault:
                os.kill(os.getpid(), signal.Signals[fault])
            return score(scorer, job)

        patch.setattr(jobs.JobScorer, "__init__", lambda scorer, setup, device: create(scorer, setup, "cpu"))
        patch.setattr(jobs.JobScorer, "_start", noted_start)
        patch.setattr(jobs.JobScorer, "score", faulty_score)


if __name__ == "__main__":
    Script(sys.argv[1]).install()
    worker_process.main(sys.argv[2])
