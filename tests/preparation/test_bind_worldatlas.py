"""`bind` and `mask` on a dataset in WorldAtlas's layout."""

import json
import shlex
import shutil

from harness.inputs.cases_file import read_cases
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


def test_a_manifest_gives_the_prompt_that_worldatlas_scores(tmp_path):
    common = dict.fromkeys(("prediction_stem", "path", "reference_path", "relative_path"), "a")
    common |= {"suite": "video_static", "prompt_current": "Before", "prompt_target": "After"}
    rows = [
        common | {"sample_id": "a", "has_instruction": True},
        common | {"sample_id": "b", "has_instruction": False},
        common | {"sample_id": "c", "has_instruction": True, "conditioning_strategy": "self"},
    ]
    cases = read_cases(write_lines(tmp_path / "manifest.jsonl", rows), tmp_path)
    assert [case.fields.get("prompt") for case in cases] == ["After", None, None]
