"""One container per device, each running `harness.runner.worker_process`."""

import os
import subprocess
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path

import msgspec

from harness import __version__
from harness.errors import ProtocolMismatchError, UnavailableError
from harness.protocol.definition import ProtocolId
from harness.protocol.shipped import released_digests
from harness.results.manifest import Environment
from harness.runner.container.describe import Description
from harness.runner.container.engines import find_engine
from harness.runner.container.staging import stage_jobs, stage_weights
from harness.runner.environment import has_cuda_driver, parse_device
from harness.runner.pool import score_with_processes
from harness.runner.work import Job, Scored, Setup


class ContainerExecutor:
    def __init__(
        self, protocols: Iterable[ProtocolId], device: str, image: str | None, engine: str | None
    ) -> None:
        self._gpus = _host_gpus(device)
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

    def score(self, setup: Setup, jobs: Sequence[Job]) -> Scored:
        with tempfile.TemporaryDirectory(prefix="harness-container-") as folder:
            setup, weights = stage_weights(setup)
            staged, inputs = stage_jobs(setup, jobs, Path(folder))
            commands = [
                self._engine.command(
                    self._image, [*weights, *inputs], self._gpus, "harness.runner.worker_process", device
                )
                for device in self._inside.devices
            ]
            yield from score_with_processes(commands, setup, staged)

    def _describe(self) -> Description:
        device = "cpu" if self._gpus is None else "cuda"
        command = self._engine.command(
            self._image, [], self._gpus, "harness.runner.container.describe", device
        )
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, check=False)
        try:
            return msgspec.json.decode(done.stdout, type=Description)
        except msgspec.DecodeError:
            remedy = (
                "run: harness image build"
                if self._gpus is None
                else "install NVIDIA's Container Toolkit, or add --device cpu"
            )
            cause = done.stderr.decode(errors="replace").strip()[-1000:]
            raise UnavailableError(
                f"{self._engine.name} cannot run the image: {cause}\nTo mend it, {remedy}"
            ) from None


def _host_gpus(device: str) -> list[str] | None:
    """As `ContainerEngine.command` takes them. A scheduler's CUDA_VISIBLE_DEVICES is honoured."""
    numbers, visible = parse_device(device), os.environ.get("CUDA_VISIBLE_DEVICES")
    hidden = visible in ("", "-1")
    if device == "cpu" or (device == "auto" and (hidden or not has_cuda_driver())):
        return None
    if visible is None:
        return [str(number) for number in numbers or []]
    allowed = [] if hidden else visible.split(",")
    if max(numbers or [0]) >= len(allowed):
        raise UnavailableError(f"--device {device}: CUDA_VISIBLE_DEVICES allows {len(allowed)} devices")
    return [allowed[number] for number in numbers] if numbers else allowed
