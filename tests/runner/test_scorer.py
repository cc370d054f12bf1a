"""Scoring from memory gives a run's rows, and leaves the calling program as it was."""

import logging
import random
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from msgspec.structs import replace
from PIL import ExifTags, Image

import harness
from harness.protocol.shipped import shipped_protocols
from tests.released.golden import write_inputs
from tests.support.command import FLICKERING, read_lines, write_lines
from tests.support.videos import decoded, flat, panning, write_exact

FRAMES = np.stack(panning(4))
BACKGROUND = "background_consistency"


@pytest.fixture(scope="module")
def quick():
    with harness.Scorer("vbench_quality_v1", FLICKERING) as scorer:
        yield scorer


@pytest.mark.parametrize("protocol", shipped_protocols(), ids=lambda each: each.name)
def test_it_equals_a_run_on_the_same_pixels(protocol, small, tmp_path, monkeypatch):
    """`scene` has the decoder scale a file's stored planes, which frames in memory lack."""
    monkeypatch.chdir(tmp_path)
    name, metrics = protocol.name, [each for each in protocol.metrics if each != "vbench_scene"]
    fps = 6 if "mask_contrast" in name else 4
    case = read_lines(write_inputs(tmp_path, 5 if "i2v" in name else 3, fps))[1]
    cases = write_lines(tmp_path / "one.jsonl", [case])
    result = harness.evaluate(tmp_path, small(name), "result", cases=cases, metrics=metrics)
    frames = np.stack(decoded(Path(case.pop("video")))[1])
    with harness.Scorer(small(name), metrics) as scorer:
        assert list(scorer.score(frames, fps, **case).values()) == result.rows
    assert {row.metric for row in result.rows if row.status != "ok"} <= {
        "vbench_color"
    }  # It may find no object.


@pytest.mark.parametrize(
    "form",
    [
        torch.from_numpy,
        lambda frames: frames / 255,
        lambda frames: (frames / 255).astype(np.float16).transpose(0, 3, 1, 2),
        lambda frames: (torch.from_numpy(frames) / 255).permute(0, 3, 1, 2).contiguous().requires_grad_(),
        lambda frames: frames[..., ::-1].copy()[..., ::-1],
        lambda frames: list(map(Image.fromarray, frames)),
        lambda frames: [Image.fromarray(each).convert("RGBA") for each in frames],
        list,
    ],
)
def test_every_form_of_the_same_pixels_gives_the_row_of_the_file(quick, form, tmp_path):
    assert quick.score(form(FRAMES), fps=8) == quick.score(write_exact(tmp_path / "a.mp4", FRAMES, fps=8))


def test_pillow_images_are_read_as_a_folder_of_them_is(quick, tmp_path):
    turned = Image.Exif()
    turned[ExifTags.Base.Orientation] = 6
    for number, pixels in enumerate(FRAMES):
        Image.fromarray(np.dstack([pixels, pixels[..., 0]])).save(tmp_path / f"{number}.png", exif=turned)
    rows = quick.score([Image.open(path) for path in sorted(tmp_path.iterdir())], 8)
    assert rows == quick.score(tmp_path, 8)
    assert rows[FLICKERING].details["width"] == 48
    assert "transparent" in rows[FLICKERING].details["note"]


def test_floats_go_to_the_nearest_level(quick):
    frames = torch.tensor([0.0, 0.5, 1.0], dtype=torch.bfloat16)[:, None, None, None].expand(3, 3, 8, 8)
    assert quick.score(frames, 8)[FLICKERING].details["differences"] == [128, 127]


@pytest.mark.parametrize(
    ("frames", "cause"),
    [
        (FRAMES.astype(np.float32), "from 0 to 1"),
        (torch.from_numpy(FRAMES) / 127.5 - 1, "from 0 to 1"),
        (np.concatenate([FRAMES / 255, np.full((1, 48, 64, 3), np.nan)]), "nan"),
        (torch.full((2, 3, 8, 8), torch.nan), "nan"),
        (np.zeros((2, 3, 8, 3)), "may be"),
        (FRAMES.transpose(0, 3, 1, 2), "is uint8 .3, 48, 64"),
        (FRAMES.astype(np.int64), "int64"),
        (FRAMES[..., :1], "48, 64, 1"),
        (FRAMES[0], "have the shape"),
        (FRAMES[None], "score_many"),
        (FRAMES[:0], "no frames"),
        (FRAMES[:, :0], "0, 64, 3"),
        ([Image.new("RGB", (8, 8)), Image.new("RGB", (8, 9))], "size changes"),
        ([Image.new("F", (8, 8))], "mode F"),
        (np.zeros((2, 600, 8200, 3), np.uint8), "limit"),
        (np.zeros((2, 8, 160, 3), np.uint8), "16"),
        (iter(FRAMES), "iterator"),
        ("absent.mp4", "no such file"),
    ],
)
def test_what_is_ambiguous_or_out_of_range_is_an_error(quick, frames, cause):
    with pytest.raises(harness.HarnessError, match=cause):
        quick.score(frames, fps=8)


@pytest.mark.parametrize("fps", [None, 0, -1, float("nan"), "8", 5000])
def test_frames_need_a_rate(quick, fps):
    with pytest.raises(harness.HarnessError, match="fps"):
        quick.score(FRAMES, fps)


def test_several_videos_in_one_call_fail_one_by_one(quick):
    scored = quick.score_many([flat(0, 51), flat(9), np.stack(flat(0, 102))], np.int64(8), ["a", "b", "c"])
    assert [rows[FLICKERING].score for rows in scored] == [0.8, None, 0.6]
    assert "too short" in scored[1][FLICKERING].reason
    batch = quick.score_many(np.stack([FRAMES] * 2), 8)
    assert [replace(rows[FLICKERING], sample_id="0") for rows in batch] == [
        quick.score(FRAMES, 8)[FLICKERING]
    ] * 2
    with pytest.raises(harness.HarnessError, match="2 videos, 1 prompts"):
        quick.score_many([FRAMES] * 2, 8, ["a"])


def test_it_refuses_what_it_cannot_honour():
    with pytest.raises(harness.HarnessError, match="evaluate"):
        harness.Scorer("vbench_quality_v1", FLICKERING, harness.Options(container=True))
    with harness.Scorer("vbench_quality_v1", FLICKERING) as scorer:
        pass
    with pytest.raises(harness.HarnessError, match="closed"):
        scorer.score(FRAMES, 8)


def program_state():
    backends = torch.backends
    return (
        torch.get_rng_state().tolist(),
        np.random.get_state()[1].tolist(),
        random.getstate(),
        (torch.get_default_dtype(), torch.get_default_device(), torch.get_num_threads()),
        (torch.is_grad_enabled(), torch.is_autocast_enabled("cpu"), torch.get_float32_matmul_precision()),
        (backends.cuda.matmul.allow_tf32, backends.cudnn.allow_tf32, backends.mkldnn.matmul.fp32_precision),
    )


@pytest.mark.parametrize(
    ("name", "metric"), [("clip_background_v1", None), ("vbench_quality_v1", "vbench_imaging_quality")]
)
def test_it_and_the_program_leave_each_other_alone(name, metric, small, home, tmp_path, monkeypatch):
    protocol = small(name)
    with harness.Scorer(protocol, metric) as scorer:
        expected = scorer.score(FRAMES, 8)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("harness.runner.jobs.reusing_memory", lambda: pytest.fail("it tuned the allocator"))
    files, frames = sorted(home.rglob("*")), FRAMES.copy()
    torch.set_default_dtype(torch.float64)
    torch.set_float32_matmul_precision("medium")
    try:
        with torch.autocast("cpu", torch.bfloat16), torch.device("meta"):
            before = program_state()
            with harness.Scorer(protocol, metric) as scorer:
                assert scorer.score(frames, 8) == expected
                assert program_state() == before
    finally:
        torch.set_default_dtype(torch.float32)
        torch.set_float32_matmul_precision("highest")
    assert (sorted(home.rglob("*")), list(tmp_path.iterdir())) == (files, [])
    np.testing.assert_array_equal(frames, FRAMES)


def test_a_second_call_reads_no_weights(monkeypatch):
    with harness.Scorer("clip_background_v1") as scorer:
        first = scorer.score(FRAMES, 8)
        monkeypatch.setattr("harness.networks.loaded.Network.__init__", None)
        monkeypatch.setattr(Path, "open", None)
        assert scorer.score(FRAMES, 8) == first


def test_a_metric_without_a_network_and_a_cached_run_import_no_torch(videos, tmp_path):
    harness.evaluate(videos, "clip_background_v1", tmp_path / "first")
    script = f"""
import sys, numpy, harness
harness.Scorer("vbench_quality_v1", "{FLICKERING}").score(numpy.zeros((2, 8, 8, 3)), 8)
harness.evaluate("videos", "vbench_quality_v1", "quick", metrics=["{FLICKERING}"])
assert harness.evaluate("videos", "clip_background_v1", "cached").complete
sys.exit("torch" in sys.modules and not harness.runner.driver.has_cuda_driver())
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)


def test_the_manuals_training_loop_logs_its_scores(caplog):
    page = (Path(__file__).parents[2] / "docs" / "guides" / "score-from-memory.md").read_text()
    frozen = torch.rand(2, 1, 3, 32, 32).expand(-1, 3, -1, -1, -1) * 2 - 1
    program = {"steps": 4, "evaluate_every": 2, "prompts": ["a", "b"]}
    program |= {"train_step": lambda: None, "generate": lambda prompts: frozen}
    with caplog.at_level(logging.INFO, "train"):
        exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], program)
    assert caplog.messages == [f"step {step}: {BACKGROUND} 1.0000 on 2 videos" for step in (2, 4)]
