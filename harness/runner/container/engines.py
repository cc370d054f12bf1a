"""Docker, Podman and Apptainer: find one, identify an image, and run it locked down."""

import csv
import io
import os
import re
import shutil
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

from harness import __version__
from harness.errors import InputError, UnavailableError
from harness.files import sha256_file

ENGINES = ("docker", "podman", "apptainer")
LOCAL_IMAGE = f"localhost/worldatlas-harness:{__version__}"
_ANSWER_SECONDS = 60
_PYTHON = "/opt/venv/bin/python"
# Each makes its engine print a version and then, after a bar, how it runs.
_PROBES = {
    "docker": ["info", "--format", "{{.ServerVersion}}|{{.SecurityOptions}}"],
    "podman": [
        "info",
        "--format",
        "{{.Version.Version}}|{{if .Host.Security.Rootless}}rootless{{end}} "
        "{{if .Host.ServiceIsRemote}}remote{{end}}",
    ],
    "apptainer": ["version"],
}


@dataclass(frozen=True)
class Mount:
    """Always read-only."""

    source: Path
    target: str

    def argument(self) -> str:
        """All three engines read it as CSV, so commas, colons and quotes in a path are safe."""
        line = io.StringIO()
        csv.writer(line).writerow(
            ["type=bind", f"source={self.source}", f"destination={self.target}", "readonly"]
        )
        return line.getvalue().removesuffix("\r\n")


@dataclass(frozen=True)
class Image:
    reference: str  # what to run: unlike a tag, it cannot come to mean another image
    digest: str


@dataclass(frozen=True)
class ContainerEngine:
    name: str
    rootless: bool = False
    remote: bool = False  # Podman's client, with the containers in a service or a virtual machine

    def image(self, reference: str | None) -> Image:
        reference = reference or os.environ.get("HARNESS_IMAGE") or LOCAL_IMAGE
        if self.name == "apptainer":
            return _sif_image(reference)
        inspected = _ask([self.name, "image", "inspect", "--", reference])
        if inspected is None:
            remedy = "harness image build" if reference == LOCAL_IMAGE else f"{self.name} pull {reference}"
            raise UnavailableError(f"{self.name} has no image {reference}. Run: {remedy}")
        facts: dict[str, Any] = msgspec.json.decode(inspected)[0]
        identifier = "sha256:" + facts["Id"].removeprefix("sha256:")
        repository = re.sub(r"(:[^/:@]*)?(@.*)?$", "", reference, count=1)
        known = sorted(facts.get("RepoDigests") or [], key=lambda each: not each.startswith(f"{repository}@"))
        digests = [each.rpartition("@")[2] for each in (reference, *known) if "@sha256:" in each]
        return Image(identifier, digests[0] if digests else identifier)

    def command(
        self,
        image: Image,
        mounts: Sequence[Mount],
        gpus: Sequence[str],
        module: str,
        *arguments: str,
        scratch: Path | None = None,
    ) -> list[str]:
        """`gpus` holds the UUIDs of the GPUs to pass in. `scratch` is an empty folder that may back /tmp."""
        options = (
            self._apptainer_options(gpus, scratch) if self.name == "apptainer" else self._oci_options(gpus)
        )
        options += [part for mount in mounts for part in ("--mount", mount.argument())]
        program = [_PYTHON] if self.name == "apptainer" else []
        return [self.name, *options, image.reference, *program, "-P", "-m", module, *arguments]

    def _oci_options(self, gpus: Sequence[str]) -> list[str]:
        options = [
            "run",
            "--rm",
            "--interactive",
            "--pull=never",
            "--log-driver=none",
            f"--entrypoint={_PYTHON}",
        ]
        options += [
            "--network",
            "none",
            "--read-only",
            "--cap-drop",
            "ALL",
            "--security-opt",
            "no-new-privileges",
        ]
        # Relabelling would alter the user's files, and without it SELinux hides them.
        options += ["--security-opt", "label=disable", "--tmpfs", "/tmp:rw,mode=1777"]
        if self.rootless:  # there, the calling user is the container's user 0
            options += ["--user", "0:0"]
            if self.name == "podman" and not self.remote:  # Shared data is often readable only by a group.
                options += ["--group-add=keep-groups"]
        else:
            options += [
                "--user",
                f"{os.getuid()}:{os.getgid()}",
                *(f"--group-add={each}" for each in os.getgroups()),
            ]
        if not gpus:
            return [*options, "--env", "NVIDIA_VISIBLE_DEVICES=void"]
        if self.name == "docker":
            return [*options, "--gpus", f'"device={",".join(gpus)}"']
        return [*options, *(f"--device=nvidia.com/gpu={each}" for each in gpus)]

    @staticmethod
    def _apptainer_options(gpus: Sequence[str], scratch: Path | None) -> list[str]:
        options = [
            "--quiet",
            "exec",
            "--containall",
            "--no-mount",
            "home,cwd,hostfs,bind-paths",
            "--pwd",
            "/tmp",
        ]
        options += ["--net", "--network", "none", "--no-privs"]
        if scratch:  # Without it /tmp holds 64 MB, which the clips of one video can exceed.
            options += ["--workdir", str(scratch)]
        if not gpus:
            return options
        return [*options, "--nv", "--env", f'"CUDA_VISIBLE_DEVICES={",".join(gpus)}"']


def find_engine(name: str | None = None, among: Sequence[str] = ENGINES) -> ContainerEngine:
    """The named engine, or the first that answers. A Docker client with no daemon does not count."""
    name = name or os.environ.get("HARNESS_ENGINE")
    if name and name not in among:
        raise InputError(f"the engine must be one of {', '.join(among)}, not {name}")
    states = []
    for each in [name] if name else among:
        # Without a daemon, some Docker clients leave the server's version empty and still exit with 0.
        version, _, traits = (_ask([each, *_PROBES[each]]) or "").partition("|")
        if version.strip():
            return ContainerEngine(each, rootless="rootless" in traits, remote="remote" in traits)
        states.append(f"{each} {'does not answer' if shutil.which(each) else 'is not installed'}")
    raise UnavailableError(
        f"no container engine works: {'; '.join(states)}. Install one (on Debian or Ubuntu: sudo apt install "
        "podman) or start it (sudo systemctl start docker), then run: harness image build"
    )


def _ask(command: list[str]) -> str | None:
    try:
        done = subprocess.run(command, capture_output=True, text=True, timeout=_ANSWER_SECONDS, check=True)
    except (OSError, subprocess.SubprocessError):
        return None
    return done.stdout


def _sif_image(reference: str) -> Image:
    path = Path(reference)
    if not path.is_file():
        raise UnavailableError(
            f"Apptainer runs an image file, and {reference} is none. Run: apptainer build harness.sif "
            "docker://IMAGE (or docker-archive:FILE, from `docker save`), then add --image harness.sif"
        )
    return Image(str(path.resolve()), f"sha256:{sha256_file(path)}")
