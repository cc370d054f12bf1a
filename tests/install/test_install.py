"""Install into clean environments outside the checkout, and run the demo there."""

import json
import os
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from harness.protocol.shipped import released_digests
from tests.support.command import rows_of

pytestmark = pytest.mark.install
CHECKOUT = Path(__file__).parents[2]
PROJECT = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]


def output_of(*command, **options):
    environment = os.environ | {"SAM2_BUILD_CUDA": "0", "PYTHONPATH": ""}
    done = subprocess.run(
        list(map(str, command)), stdout=subprocess.PIPE, text=True, env=environment, **options
    )
    assert done.returncode == 0, done.stdout
    return done.stdout


def build_wheel(folder):
    """The wheel is built from the sdist, so that both are tried."""
    output_of(sys.executable, "-m", "build", "--outdir", folder, CHECKOUT)
    return next(folder.glob("*.whl"))


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_demo_scores_and_verifies(tmp_path, source):
    """Git installs the last commit."""
    package = build_wheel(tmp_path) if source == "wheel" else f"git+{CHECKOUT.as_uri()}"
    output_of(sys.executable, "-m", "venv", tmp_path / "venv")
    output_of(tmp_path / "venv/bin/pip", "install", "--quiet", package)
    check_the_demo(tmp_path)


def test_the_lowest_versions_work_on_the_newest_python(tmp_path):
    """The harness joins an environment that has the lowest torch, with every dependency at its lower bound."""
    python = tmp_path / "venv/bin/python"

    def install(*arguments):
        """It runs outside the checkout, where uv would apply the lock's versions."""
        output_of(
            sys.executable,
            "-m",
            "uv",
            "pip",
            "install",
            "--quiet",
            "--python",
            python,
            *arguments,
            cwd=tmp_path,
        )

    def versions():
        return output_of(python, "-c", "import sys, torch; print(sys.version, torch.__version__)")

    output_of(os.environ.get("NEWEST_PYTHON", "python3.13"), "-m", "venv", "--without-pip", tmp_path / "venv")
    floors = dict(each.split(">=") for each in PROJECT["dependencies"] if each.startswith("torch"))
    install(*(f"{name}=={version}" for name, version in floors.items()), "setuptools")
    before = versions()
    major, minor = map(int, before.split(".")[:2])
    assert PROJECT["requires-python"].endswith(f"<{major}.{minor + 1}"), "set NEWEST_PYTHON"

    # Only these come as source. Elsewhere a lower bound means the lowest release with a wheel for this Python.
    sources = [f"--no-binary={name}" for name in ("antlr4-python3-runtime", "iopath", "sam2")]
    lowest = ("--upgrade", "--resolution=lowest-direct", "--only-binary=:all:", "--no-build-isolation")
    install(*lowest, *sources, *PROJECT["dependencies"])
    wheel = build_wheel(tmp_path)
    install(wheel)
    check_the_demo(tmp_path)

    install(f"{wheel}[iqa]", "hypothesis", "open_clip_torch", "pytest", "timm")
    assert versions() == before
    print(before, output_of(python, "-m", "pytest", "-q", "tests/networks", cwd=CHECKOUT))


def check_the_demo(tmp_path):
    command = tmp_path / "venv/bin/harness"
    print(output_of(command, "demo", "-o", "result", cwd=tmp_path))
    output_of(command, "verify", "result", cwd=tmp_path)
    scores = {
        name: row["score"] for name, row in rows_of(tmp_path / "result", "robust_motion_contrast").items()
    }
    assert scores["object_moves"] > max(scores["camera_pans"], scores["frozen"])
    listed = json.loads(output_of(command, "protocol", "list", "--json", cwd=tmp_path))
    assert {each["name"]: each["digest"] for each in listed} == released_digests()
    (shipped,) = tmp_path.glob("venv/lib/*/site-packages/harness/_shipped")
    for name in ("Dockerfile", "requirements.lock"):
        assert (shipped / name).read_bytes() == (CHECKOUT / name).read_bytes()
