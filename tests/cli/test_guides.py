"""Every `sh` block of a guide, run as written."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.command import harness, rows_of
from tests.support.videos import panning, write_exact

DOCS = Path(__file__).parents[2] / "docs"


def follow(page, folder, replacements=()):
    script = "".join(re.findall(r"```sh\n(.*?)```", (DOCS / page).read_text(), re.DOTALL))
    for name, stand_in in replacements:
        script = script.replace(name, str(stand_in))
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(
        ["bash", "-ec", script], cwd=folder, env=os.environ | {"PATH": path}, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture
def workspace(tmp_path):
    """The background of alpha stands still, that of beta drifts and that of gamma jumps."""
    for model, step in {"alpha": 0, "beta": 4, "gamma": 150}.items():
        for seed in range(4):
            write_exact(tmp_path / "videos" / model / f"{seed}.mp4", panning(2, (96, 64), step, seed))
    return tmp_path


def test_three_models_go_from_run_to_a_ranked_board(workspace):
    follow("guides/leaderboard.md", workspace)
    board = json.loads((workspace / "site" / "leaderboard.json").read_text())
    assert [place["model"] for place in board["rankings"][0]["places"]] == ["alpha", "beta", "gamma"]
    assert sorted(entry["assurance"] for entry in board["entries"]) == [
        "fully recomputed",
        *["self-reported"] * 2,
    ]


def test_comparing(workspace):
    assert "alpha is better than every other result on" in follow("guides/compare.md", workspace)
    assert r"Ours (7B) & \textbf{100.0}" in (workspace / "table.tex").read_text()


def test_reproducing(workspace):
    assert "4 of 4 agree" in follow("guides/reproduce.md", workspace)


def test_upgrading(workspace, scenes, small):
    shutil.copytree(scenes, workspace / "scenes")
    names = ("mask_contrast_v1", "aligned_mask_contrast_v2")
    printed = follow("guides/upgrade.md", workspace, [(name, small(name)) for name in names])
    assert "12 -> 24" in printed
    assert rows_of(workspace / "old").keys() == rows_of(workspace / "new").keys()
    assert re.search(
        r"`denser_background_v1` \| `[0-9a-f]{64}`", (workspace / "protocols" / "CHANGELOG.md").read_text()
    )


def test_the_signature_verifies_with_openssl(result):
    assert "Signature Verified Successfully" in follow("signing.md", result.parent)
    (result / "scores.jsonl").write_text("")
    (result.parent / "key.pem").unlink()
    with pytest.raises(AssertionError, match="did NOT match"):
        follow("signing.md", result.parent)
    harness("verify", result, code=3)


def test_every_link_between_pages_leads_somewhere():
    pages = [*DOCS.rglob("*.md"), DOCS.parent / "README.md"]
    links = [
        (page, link) for page in pages for link in re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text())
    ]
    assert len(links) > 20
    assert [(page.name, link) for page, link in links if not (page.parent / link).exists()] == []
