"""Rules, networks and protocols from other packages."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import torch
import yaml
from safetensors.torch import save_file

import harness as api
from harness.files import sha256_file
from tests.support.command import QUICK, cache_entries, harness, printed, rows_of, write_lines
from tests.support.packages import Package, edit
from tests.support.videos import panning, write_exact

PAGE = (Path(__file__).parents[2] / "docs" / "guides" / "add-a-metric.md").read_text()
MEAN = "statistics.fmean(self.values)"


@pytest.fixture
def videos(tmp_path):
    for seed in range(2):
        write_exact(tmp_path / "videos" / f"{seed}.mp4", panning(3, seed=seed))
    return tmp_path / "videos"


@pytest.fixture
def package(tmp_path):
    return Package(tmp_path / "package")


def providers(result):
    (environment,) = printed("verify", result)["manifest"]["environments"]
    return environment["providers"]


def test_the_manuals_example_installs_and_runs_to_a_signed_result(videos, tmp_path):
    commands, rule = (re.search(rf"```{kind}\n(.*?)```", PAGE, re.DOTALL)[1] for kind in ("sh", "python"))
    assert len((commands + rule).splitlines()) <= 40
    # It is installed into a folder of its own, so that the environment of the tests stays as it is.
    install = (
        f"uv pip install --offline --no-cache --no-build-isolation --python {sys.executable} --target site"
    )
    environment = os.environ | {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "PYTHONPATH": os.pathsep.join(filter(None, [str(tmp_path / "site"), os.environ.get("PYTHONPATH")])),
    }
    script = commands.replace("pip install", install)
    done = subprocess.run(
        ["bash", "-ec", script], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert (tmp_path / "site" / "harness_sharpness" / "rule.py").read_text() == rule
    assert all(0 < row["score"] < 1 for row in rows_of(tmp_path / "result").values())
    from_source = Package(tmp_path / "again", "sharpness")
    from_source.run(videos, tmp_path / "second")
    assert providers(tmp_path / "result") == providers(tmp_path / "second")
    assert providers(tmp_path / "result")["harness-sharpness"]["version"] == "0.1.0"


def test_editing_its_code_misses_the_cache_of_its_own_metric_only(package, videos, tmp_path, home):
    def run(output):
        package.run(videos, tmp_path / output, *QUICK, "--metric", "edges")
        return rows_of(tmp_path / output, "edges")["0"]["raw"], cache_entries(home)

    raw, entries = run("first")
    assert (entries, run("second")) == (4, (raw, 4))
    edit(package.rule, MEAN, f"2 * {MEAN}")
    assert run("edited") == (2 * raw, 6)
    assert providers(tmp_path / "edited") != providers(tmp_path / "first")


def test_its_results_are_read_without_importing_it_or_having_it(package, videos, tmp_path):
    results = [tmp_path / name for name in "ab"]
    for result in results:
        package.run(videos, result, "--model-name", result.name)
    package.rule.with_name("__init__.py").write_text("raise SystemExit(9)")
    for number, command in enumerate((package.harness, harness)):
        command("verify", results[0])
        command("compare", *results)
        command("leaderboard", *results, "-o", tmp_path / f"site{number}")
        board = json.loads((tmp_path / f"site{number}" / "leaderboard.json").read_text())
        assert [place["rank"] for place in board["rankings"][0]["places"]] == [1, 1]
    assert "edges/1" in harness("reproduce", results[0], videos, "-o", tmp_path / "audit", code=2).output


def test_a_protocol_cannot_name_a_module(package, videos, tmp_path):
    (package.folder / "planted.py").write_text("raise SystemExit(9)")
    edit(package.definition, "edges/1", "planted/1")
    assert "planted/1" in package.run(videos, tmp_path / "r", code=2).stderr


def test_a_bug_in_its_rule_stops_the_run_with_the_traceback(package, videos, tmp_path):
    edit(package.rule, MEAN, "1 / 0")
    assert re.search(
        r"rule\.py.*ZeroDivisionError", package.run(videos, tmp_path / "r", code=1).stderr, re.DOTALL
    )
    assert not (tmp_path / "r" / "scores.jsonl").exists()


def test_a_rule_sees_only_what_its_metric_reads(package, videos, tmp_path):
    edit(package.rule, "self.values})", "[self.case.fields, self.case.paths, self.case.sample_id]})")
    edit(package.definition, "reads: []", "reads: [prompt]")
    case = {"sample_id": "a", "video": "0.mp4", "prompt": "A dog", "style": "oil", "source_image": "a.png"}
    package.run(videos, tmp_path / "r", "--cases", write_lines(tmp_path / "cases.jsonl", [case]))
    assert rows_of(tmp_path / "r")["a"]["details"]["frame_values"] == [{"prompt": "A dog"}, {}, ""]


RULE_WITH_A_NETWORK = """
from dataclasses import dataclass
from harness.sdk import Measurement, NetworkSignal, Rule
from harness.sdk.signals import to_tensor

def load(state, architecture, device):
    return lambda pixels: pixels.mean(dim=(1, 2, 3)) * state["gain"].to(device) + architecture["offset"]

@dataclass(frozen=True)
class Brightness(NetworkSignal):
    def compute(self, windows, tools):
        return tools.model(to_tensor([frame for (frame,) in windows], tools))

class EdgesRule(Rule):
    networks = ("meter",)
    def needs(self):
        return {"brightness": Brightness("meter")}
    def update(self, brightness):
        self.last = brightness
    def finish(self):
        return Measurement(self.last)
"""


def test_it_can_add_a_network(package, videos, tmp_path):
    save_file({"gain": torch.tensor(2.0)}, file := tmp_path / "gain.safetensors")
    package.rule.write_text(RULE_WITH_A_NETWORK)
    with (package.folder / "pyproject.toml").open("a") as project:
        project.write('[project.entry-points."harness.networks"]\nlight_meter = "harness_edges.rule"\n')
    definition = yaml.safe_load(package.definition.read_text())
    definition["metrics"]["edges"] |= {"networks": {"meter": "gain"}, "settings": {}}
    definition["weights"]["gain"] = {
        "network": "light_meter",
        "architecture": {"offset": 5},
        "source": {"file": file.name},
        "format": "safetensors",
        "sha256": sha256_file(file),
        "size": file.stat().st_size,
        "licence": "none",
        "precision": {"cpu": "float32", "cuda": "tf32"},
    }
    package.definition.write_text(yaml.safe_dump(definition))
    package.harness("weights", "import", file, "-p", package.protocol)
    package.run(videos, tmp_path / "r")
    assert rows_of(tmp_path / "r")["0"]["raw"] == pytest.approx(2 * panning(3, seed=0)[-1].mean() + 5)


def test_two_packages_cannot_register_one_name(package, videos, tmp_path, monkeypatch):
    rival = Package(tmp_path / "rival", "rival")
    edit(rival.folder / "pyproject.toml", '"rival.1"', '"edges.1"')
    monkeypatch.syspath_prepend(package.folder)
    monkeypatch.syspath_prepend(rival.folder)
    refusal = harness("run", videos, "-p", package.protocol, "-o", tmp_path / "r", code=2)
    assert "harness-edges and harness-rival" in refusal.output


def test_code_that_changes_after_its_import_is_not_signed_under_the_new_digest(videos, tmp_path, monkeypatch):
    package = Package(tmp_path / "package", "edited_late")
    monkeypatch.syspath_prepend(package.folder)
    api.evaluate(videos, package.protocol, tmp_path / "first")
    edit(package.rule, MEAN, f"2 * {MEAN}")
    with pytest.raises(api.HarnessError, match="start Python again"):
        api.evaluate(videos, package.protocol, tmp_path / "second")


@pytest.mark.parametrize(
    "name", ["Edges", "my-metric", "1st", "a_", "../a", "flickering", "motion_accuracy", "vmbench"]
)
def test_a_name_that_would_not_work_is_refused(name, tmp_path):
    harness("metric", "new", name, "-o", tmp_path / "package", code=2)
    assert not (tmp_path / "package").exists()


@pytest.mark.parametrize("name", ["json", "no"])
def test_a_name_may_be_a_word_of_python_or_yaml(name, videos, tmp_path):
    Package(tmp_path / "package", name).run(videos, tmp_path / "r")
    assert len(rows_of(tmp_path / "r", name)) == 2


def test_a_folder_with_files_is_left_alone(package):
    package.rule.write_text("mine")
    harness("metric", "new", "edges", "-o", package.folder, code=2)
    assert package.rule.read_text() == "mine"
