"""The peers' second environment, for the originals that need detectron2 or transformers 4.33.

`python -m benchmarks.peers.legacy` builds it in the checkout's cache, with conda-forge's packages. `LegacyPeer`
runs one of the scripts in `legacy_scripts/` in it.
"""

import json
import os
import shutil
import subprocess
import weakref
from pathlib import Path
from typing import IO, Any

from filelock import FileLock

from benchmarks.peers.install import PEERS

ENVIRONMENT = PEERS.resolve().with_name("peers-legacy")  # conda writes this path into its files.

_PYTHON = ENVIRONMENT / "bin" / "python"
_SCRIPTS = Path(__file__).with_name("legacy_scripts")
_INSTALLED = ENVIRONMENT / "installed.txt"  # It is written last, so an interrupted install starts again.
_CONDA_PACKAGES = (
    "detectron2=0.6=cpu_py310h97e4300_9",
    "pytorch=2.3.1=cpu_mkl*",  # PyPI's torch, which VBench's users have, also multiplies with MKL.
    "numpy=1.26",
    "setuptools=79",  # detectron2 needs `pkg_resources`.
    "pip",
)
_PIP_PACKAGES = (
    "boto3==1.34.162",
    "decord==0.6.0",
    "fairscale==0.4.13",
    "numpy==1.26.4",
    "opencv-python-headless==4.10.0.84",
    "scipy==1.13.1",
    "timm==0.9.12",
    "transformers==4.33.2",
)
# Their own requirements would bring other builds of torch and OpenCV.
_PIP_PACKAGES_ALONE = ("lvis==0.5.3", "vbench==0.1.5")
_RECIPE = "\n".join([*_CONDA_PACKAGES, *_PIP_PACKAGES, *_PIP_PACKAGES_ALONE])


class LegacyPeer:
    """A child process in the second environment, which loads a model once and then answers requests.

    The script defines `load(**options)`, which returns a function. Each call of this object calls that function
    with the same keywords and returns its answer. Options, requests and answers travel as JSON, paths as strings.

        peer = LegacyPeer("grit", checkpoint=path)  # This returns when the model has loaded.
        value = peer(video=video)

    What the script prints goes to standard error. The child ends with `close`, or when this object is collected.
    """

    def __init__(self, script: str, **options: object) -> None:
        if not _is_current():
            raise RuntimeError("the peers' second environment is missing or out of date: run `make peers`")
        self._script = script
        self._child = subprocess.Popen(
            [_PYTHON, _SCRIPTS / "serve.py", script],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            env=_isolated_variables(),
        )
        self.close = weakref.finalize(self, _stop, self._child)
        self(**options)

    def __call__(self, **request: object) -> Any:
        requests: IO[str] = self._child.stdin  # type: ignore[assignment]
        replies: IO[str] = self._child.stdout  # type: ignore[assignment]
        print(json.dumps(request, default=os.fspath), file=requests, flush=True)
        if not (line := replies.readline()):
            raise RuntimeError(f"the peer {self._script} ended with status {self._child.wait()}")
        reply = json.loads(line)
        if "error" in reply:
            raise RuntimeError(f"the peer {self._script} failed:\n{reply['error']}")
        return reply["answer"]


def install() -> None:
    """Bring the environment up to date with the lists above. Nothing happens if it already is."""
    ENVIRONMENT.parent.mkdir(exist_ok=True)
    with FileLock(ENVIRONMENT.with_suffix(".lock")):
        if _is_current():
            return
        if not (micromamba := shutil.which("micromamba")):
            raise SystemExit(
                "The peers of GRiT and Tag2Text need detectron2 from conda-forge, but `micromamba` is not on the "
                "PATH. Install micromamba, then run `make peers` again."
            )
        shutil.rmtree(ENVIRONMENT, ignore_errors=True)
        channel = ["--override-channels", "--channel", "conda-forge"]
        _run(micromamba, "create", "--yes", "--quiet", "--prefix", ENVIRONMENT, *channel, *_CONDA_PACKAGES)
        pip = [_PYTHON, "-m", "pip", "install", "--quiet", "--no-compile", "--no-build-isolation"]
        _run(*pip, *_PIP_PACKAGES)
        _run(*pip, "--no-deps", *_PIP_PACKAGES_ALONE)
        _INSTALLED.write_text(_RECIPE)


def _is_current() -> bool:
    return _INSTALLED.exists() and _INSTALLED.read_text() == _RECIPE


def _isolated_variables() -> dict[str, str]:
    """The child is another version of Python, so it must not see this one's packages."""
    inherited = {
        name: value for name, value in os.environ.items() if name not in ("PYTHONPATH", "PYTHONHOME")
    }
    return inherited | {"PYTHONNOUSERSITE": "1"}


def _run(*command: str | Path) -> None:
    subprocess.run(command, check=True, env=_isolated_variables())


def _stop(child: subprocess.Popen[str]) -> None:
    with child:
        child.kill()


if __name__ == "__main__":
    install()
