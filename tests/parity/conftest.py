import json
import os
import subprocess
import sys
from pathlib import Path

import pytest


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
