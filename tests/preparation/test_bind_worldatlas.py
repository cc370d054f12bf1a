"""`bind` and `mask` on a dataset in WorldAtlas's layout."""

import json
import shlex
import shutil

import pytest

from harness.api.reproducing import _given_cases
from harness.runner.plan import make_plan, select_metrics
from tests.support.command import harness, printed, write_lines
from tests.support.worldatlas import BOARD, DYNAMIC_ID, DYNAMIC_MASKS, STATIC_IDS, write_dataset


def test_bind_points_to_the_masks_and_prompts_that_are_missing(tmp_path, small):
    dataset, videos = write_dataset(tmp_path) / "dataset", tmp_path / "videos"
    shutil.rmtree(dataset / DYNAMIC_MASKS)
    annotations = json.loads((dataset / "image_annotations.json").read_text())
    del annotations["items"][0]["instructions"]
    (dataset / "image_annotations.json").write_text(json.dumps(annotations))
    warnings = harness("bind", dataset, videos, "-o", tmp_path / "first.jsonl").stderr
    assert f"not applicable on them: {STATIC_IDS[0]}\n" in warnings
    validate = ("validate", videos, "-p", BOARD, "--metric", "motion_accuracy", "--cases")
    (problem,) = printed(*validate, tmp_path / "first.jsonl", code=2)["problems"]
    assert problem["sample_id"] == DYNAMIC_ID and "mask_dir" in problem["reason"]

    (advice,) = (line for line in warnings.splitlines() if line.startswith("  harness mask"))
    command = shlex.split(advice.replace("LEFT,TOP,RIGHT,BOTTOM", "150,80,300,200"))
    harness(*command[1:], "-p", small("robust_mask_contrast_v1"))
    assert printed("bind", dataset, videos, "-o", tmp_path / "second.jsonl")["without_masks"] == []
    harness(*validate, tmp_path / "second.jsonl")


@pytest.mark.parametrize(
    ("protocol", "prompts"),
    [("worldatlas_board_v1", ["After", None, None]), ("clip_background_v1", ["Before"] * 3)],
)
def test_a_manifest_gives_the_scored_prompt_only_where_prompts_are_scored(tmp_path, protocol, prompts):
    """Stored results and definitions of the other protocols hold `prompt_current`, and new runs must agree."""
    common = dict.fromkeys(("prediction_stem", "path", "reference_path", "relative_path"), "a")
    common |= {"suite": "video_static", "prompt_current": "Before", "prompt_target": "After"}
    rows = [
        common | {"sample_id": "a", "has_instruction": True},
        common | {"sample_id": "b", "has_instruction": False},
        common | {"sample_id": "c", "has_instruction": True, "conditioning_strategy": "self"},
    ]
    metrics = select_metrics([protocol], ["background_consistency"])
    plan = make_plan(tmp_path, metrics, write_lines(tmp_path / "manifest.jsonl", rows))
    assert [case.fields.get("prompt") for case in plan.cases] == prompts
    for_an_audit = _given_cases(tmp_path / "manifest.jsonl", tmp_path, [], metrics.values())
    assert list(for_an_audit.values()) == plan.cases
