"""Results and single names as arguments, and rows for pandas."""

import pytest

import harness as api
from tests.support.command import FLICKERING, harness, write_lines


def test_records_are_flat_and_carry_the_model_the_prompt_and_the_tags(videos, tmp_path):
    case = {"sample_id": "a", "video": "00.mp4", "prompt": "A dog", "style": ["x", "y"], "score": "a tag"}
    cases = write_lines(tmp_path / "c.jsonl", [case])
    result = api.evaluate(videos, "vbench_quality_v1", tmp_path / "r", metrics=FLICKERING, cases=cases)
    assert result.records() == [
        {
            "model": "videos",
            "sample_id": "a",
            "video": "00.mp4",
            "prompt": "A dog",
            "style": "x, y",
            "tag_score": "a tag",
        }
        | {"metric": FLICKERING, "protocol": "vbench_quality_v1", "status": "ok", "reason": None}
        | dict.fromkeys(("raw", "score"), pytest.approx(1 - 10 / 255))
    ]


def test_every_function_takes_a_result_with_the_trust_that_opened_it(result, videos, tmp_path, become):
    harness("keys", "export", "-o", tmp_path / "key.json")
    become("reader")
    opened = api.verify(result, trust=tmp_path / "key.json")
    assert api.verify(opened, inputs=videos).digest == opened.digest
    assert api.compare(opened, opened).metrics[FLICKERING].difference == 0
    assert api.merge(opened, tmp_path / "merged").rows == opened.rows
    assert FLICKERING.encode() in api.export(opened, "csv")
    assert api.reproduce(opened, videos, tmp_path / "audit").reproduced
    assert len(api.leaderboard(api.submit(opened, tmp_path / "r.zip"), tmp_path / "site").entries) == 1
    harness("protocol", "new", "mine", "--from", "vbench_quality_v1", "-o", tmp_path / "mine")
    assert api.upgrade(opened, videos, tmp_path / "new", to=str(tmp_path / "mine"))[0].complete


def test_a_result_whose_folder_was_replaced_is_not_mistaken_for_the_new_one(result, videos):
    opened = api.verify(result)
    api.evaluate(videos, "vbench_quality_v1", result, metrics=FLICKERING, model_name="next", overwrite=True)
    with pytest.raises(api.HarnessError, match="replaced"):
        api.compare(opened, result)
