"""One container per device, each running `harness.runner.worker_process`."""

import os
import subprocess
import tempfile
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

import msgspec

from harness import __version__
from harness.errors import ProtocolMismatchError, UnavailableError
from harness.protocol.definition import ProtocolId
from harness.protocol.shipped import released_digests
from harness.results.manifest import Environment
from harness.runner.container.describe import Description
from harness.runner.container.engines import Mount, find_engine
from harness.runner.container.staging import STAGED_FOLDERS, stage_jobs, stage_weights
from harness.runner.driver import gpu_uuid, require_driver_for, visible_gpu_count
from harness.runner.environment import choose_gpus
from harness.runner.pool import score_with_processes
from harness.runner.work import Job, Rounds, Scored, Setup

_IMAGE_CUDA = 13  # the major version that the locked PyTorch is built with
_GPU_SUPPORT = {
    "docker": "install NVIDIA's Container Toolkit",
    "podman": "install NVIDIA's Container Toolkit and list the GPUs by UUID "
    "(sudo nvidia-ctk cdi generate --output=/etc/cdi/nvidia.yaml)",
    "apptainer": "check that `apptainer exec --nv IMAGE nvidia-smi` works",
}


class ContainerExecutor:
    def __init__(
        self, protocols: Iterable[ProtocolId], device: str, image: str | None, engine: str | None
    ) -> None:
        # An engine numbers all of the machine's cards, but a scheduler numbers a job's own from 0.
        self._gpus = [gpu_uuid(number) for number in choose_gpus(device, visible_gpu_count)]
        self._engine = find_engine(engine)
        self._image = self._engine.image(image)
        self._inside = self._describe()
        for protocol in protocols:
            theirs = self._inside.protocols.get(protocol.name)
            if theirs != protocol.digest and (theirs or protocol.name in released_digests()):
                raise ProtocolMismatchError(
                    f"the image does not have the host's {protocol}, but "
                    f"{ProtocolId(protocol.name, theirs) if theirs else 'no such protocol'}. Run: harness image build"
                )
        if (version := self._inside.environment.harness_version) != __version__:
            raise UnavailableError(
                f"the image holds version {version}, not {__version__}. Run: harness image build"
            )

    def environment(self) -> Environment:
        return msgspec.structs.replace(
            self._inside.environment, execution="container", image=self._image.digest
        )

    def score(self, setup: Setup, jobs: Sequence[Job], rounds: Rounds) -> Scored:
        with (
            tempfile.TemporaryDirectory(prefix="harness-container-") as folder,
            tempfile.TemporaryDirectory(prefix="harness-scratch-") as scratch,
        ):
            setup, weights = stage_weights(setup)
            staged, inputs = stage_jobs(setup, jobs, Path(folder))
            mounts, worker = [*weights, *inputs], "harness.runner.worker_process"
            if self._engine.rootless:
                self._require_readable(mounts)
            commands = [
                self._engine.command(self._image, mounts, self._gpus, worker, device, scratch=Path(scratch))
                for device in self._inside.devices
            ]
            cases = {job.case.sample_id: job.case for job in staged}
            inside = (
                [msgspec.structs.replace(job, case=cases[job.case.sample_id]) for job in due]
                for due in rounds
            )
            yield from score_with_processes(commands, setup, inside)

    def _describe(self) -> Description:
        done = self._run([], self._gpus, "describe", "cuda" if self._gpus else "cpu")
        with suppress(msgspec.DecodeError):
            return msgspec.json.decode(done.stdout, type=Description)
        cause = done.stderr.decode(errors="replace").strip()[-1000:]
        remedy = "run: harness image build"
        if self._gpus:
            require_driver_for(_IMAGE_CUDA)
            if (
                done.returncode == UnavailableError.exit_code
            ):  # The GPU is there, and this says what it lacks.
                raise UnavailableError(cause.rpartition("\n")[2])
            remedy = f"{_GPU_SUPPORT[self._engine.name]}, or add --device cpu"
        raise UnavailableError(f"{self._engine.name} cannot run the image: {cause}\nTo mend it, {remedy}")

    def _require_readable(self, mounts: Sequence[Mount]) -> None:
        """Of the rootless engines, only Podman with crun keeps the user's groups. No video is to blame for that."""
        if denied := self._run(mounts, [], "unreadable", *STAGED_FOLDERS).stdout:
            inside = Path(os.fsdecode(denied))
            mount = next(each for each in mounts if inside.is_relative_to(each.target))
            raise UnavailableError(
                f"rootless {self._engine.name} cannot read {mount.source / inside.relative_to(mount.target)}, "
                "since its containers lose your supplementary groups. Use Podman with the crun runtime, or "
                "copy the files to a folder of your own"
            )

    def _run(
        self, mounts: Sequence[Mount], gpus: Sequence[str], module: str, *arguments: str
    ) -> subprocess.CompletedProcess[bytes]:
        command = self._engine.command(self._image, mounts, gpus, f"{__package__}.{module}", *arguments)
        return subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, check=False)
