import pytest
import yaml

from harness.locations import shipped
from harness.protocol.folder import read_protocol
from harness.protocol.release import require_entry
from harness.protocol.shipped import released_digests
from harness.runner.implementations import implementation_of
from tests.support.command import FLICKERING, harness, printed, rows_of, write_lines

FOLDERS = sorted(path for path in shipped("protocols").iterdir() if path.is_dir())


def test_no_released_folder_has_changed():
    assert {folder.name: read_protocol(folder).digest for folder in FOLDERS} == released_digests()


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)
def test_each_has_a_changelog_entry_and_valid_settings(folder):
    require_entry(folder.name, folder.parent)
    for name, metric in read_protocol(folder).metrics.items():
        assert implementation_of(name, metric).settings


def test_a_superseded_protocol_names_its_successor():
    listed = {each["name"]: each["superseded_by"] for each in printed("protocol", "list")}
    assert listed["mask_contrast_v1"] == "aligned_mask_contrast_v2"


@pytest.fixture
def mine(tmp_path):
    harness("protocol", "new", "mine", "--from", "vbench_quality_v1", "-o", tmp_path / "mine")
    return tmp_path / "mine"


def test_the_case_schema_is_enforced(mine, videos, tmp_path):
    (mine / "schemas" / "case.schema.json").write_text('{"required": ["prompt"]}')
    cases = write_lines(
        tmp_path / "c.jsonl",
        [{"sample_id": "a", "video": "00.mp4", "prompt": "a"}, {"sample_id": "b", "video": "01.mp4"}],
    )
    harness("run", videos, "--cases", cases, "-p", mine, "--metric", FLICKERING, "-o", tmp_path / "r", code=1)
    assert [row["status"] for row in rows_of(tmp_path / "r").values()] == ["ok", "error"]


def test_the_row_schema_is_enforced(mine, videos, tmp_path):
    (mine / "schemas" / "row.schema.json").write_text('{"properties": {"score": {"minimum": 0.9}}}')
    harness("run", videos, "-p", mine, "--metric", FLICKERING, "-o", tmp_path / "r", code=1)
    assert [row["status"] for row in rows_of(tmp_path / "r").values()] == ["ok", "ok", "error", "error"]


def test_calibration_takes_its_constants_from_a_result(mine, videos, tmp_path):
    definition = yaml.safe_load((mine / "protocol.yaml").read_text())
    bounds = {"z_low": -1, "z_high": 1, "score_low": 0.25, "score_high": 0.75}
    definition["metrics"][FLICKERING]["scale"] = {"type": "z_score", "mean": 0, "std": 1} | bounds
    (mine / "protocol.yaml").write_text(yaml.safe_dump(definition))
    harness("run", videos, "-p", mine, "--metric", FLICKERING, "-o", tmp_path / "r")
    harness("protocol", "calibrate", tmp_path / "r", "-o", tmp_path / "calibrated")
    scale = printed("protocol", "show", tmp_path / "calibrated")["metrics"][FLICKERING]["scale"]
    assert scale["mean"] == pytest.approx(1 - 25 / 255, abs=1e-5)
    assert scale["calibration"]
    changed = [
        change["path"] for change in printed("protocol", "diff", mine, tmp_path / "calibrated")["changes"]
    ]
    assert any(path.endswith("scale.std") for path in changed)
