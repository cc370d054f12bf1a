import json
import os
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.fixture(autouse=True)
def decord_gives_its_own_arrays():
    """VBench's reader for ViCLIP leaves decord returning tensors, which would fail a later test."""
    yield
    if decord := sys.modules.get("decord"):
        decord.bridge.set_bridge("native")


@pytest.fixture(scope="session")
def reference():
    return Path(os.environ["REFERENCE"])


@pytest.fixture(scope="session")
def expected(reference):
    return json.loads((reference / "expected.json").read_text())


@pytest.fixture(scope="session")
def seeded_folder(reference, tmp_path_factory):
    folder = tmp_path_factory.mktemp("seeded")
    subprocess.run([sys.executable, reference / "seeded_weights.py", folder], check=True)
    return folder
