"""Install into clean environments outside the checkout, and run the demo there."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from harness.protocol.shipped import released_digests
from tests.support.command import rows_of

pytestmark = pytest.mark.install
CHECKOUT = Path(__file__).parents[2]


def output_of(*command, **options):
    return subprocess.run(
        list(map(str, command)), stdout=subprocess.PIPE, text=True, check=True, **options
    ).stdout


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_demo_scores_and_verifies(tmp_path, source):
    """The wheel is built from the sdist, and goes into $OTHER_PYTHON if that is set. Git installs the last commit."""
    python, package = sys.executable, f"git+{CHECKOUT.as_uri()}"
    if source == "wheel":
        output_of(python, "-m", "build", "--outdir", tmp_path, CHECKOUT)
        python, package = os.environ.get("OTHER_PYTHON", python), next(tmp_path.glob("*.whl"))
    output_of(python, "-m", "venv", tmp_path / "venv")
    output_of(
        tmp_path / "venv/bin/pip", "install", "--quiet", package, env=os.environ | {"SAM2_BUILD_CUDA": "0"}
    )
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
