"""All 6,220 videos of VBench's standard suite, from the command line, with every rule and tiny networks."""

import json
import signal
import subprocess
import time

import numpy as np
import pytest

from benchmarks.peers.install import PEERS
from benchmarks.stand_ins import shrink, stand_in
from harness.protocol.shipped import load_protocol
from tests.support.command import COMMAND, cache_entries, in_process_of_its_own, summary_of
from tests.support.videos import write_video

pytestmark = pytest.mark.parity
LISTS = {
    "prompts": PEERS / "vbench/VBench_full_info.json",
    "action_classes": PEERS / "vbench/third_party/umt/kinetics_400_categories.txt",
}


def smallest(document):
    """Each network costs milliseconds. Every video that is long enough for the static filter passes it."""
    shrink(document)
    sizes = {role: weight.get("architecture") for role, weight in document["weights"].items()}
    settings = {name.removeprefix("vbench_"): each["settings"] for name, each in document["metrics"].items()}
    sizes["flow"] |= {"iterations": 1, "levels": 1}
    sizes["interpolator"]["levels"] = 1
    sizes["action_classifier"]["config"] = sizes["action_classifier"]["config"] | {"image_size": 32}
    sizes["captioner"]["swin"] = sizes["captioner"]["swin"] | {"img_size": 192}
    detector = sizes["object_detector"]
    detector["proposals"] = detector["proposals"] | {"count": 2, "min_heat": 0}
    detector["cascade"] = detector["cascade"] | {
        "threshold": 0
    }  # Otherwise it finds nothing in so small a frame.
    settings["human_action"]["short_side"] = 32
    settings["scene"]["side"] = 192
    settings["subject_consistency"]["preprocessing"]["side"] = 32
    settings["temporal_style"]["frames"] = settings["overall_consistency"]["frames"] = 1
    sizes["video_text_encoder"]["frames"] = 1
    for name in ("aesthetic_quality", "overall_consistency"):
        settings[name]["preprocessing"]["resize"] = "bilinear"
    settings["temporal_flickering"]["threshold_pixels"] = 1000
    for name in ("temporal_flickering", "dynamic_degree", "motion_smoothness"):
        settings[name]["min_side"] = 16


def tiny_protocol(folder, files=LISTS):
    weights = load_protocol("vbench_v1").definition.weights
    return stand_in("vbench_v1", folder, weights.keys() - {"bert_vocabulary"}, files, smallest)


def write_flat_suite(folder, entries):
    """No two videos are alike. A third of the flickering samples have four frames, which is never static."""
    random = np.random.default_rng(0)
    for prompt, group in {each["prompt_en"]: each["dimension"][0] for each in entries}.items():
        is_filtered = group == "temporal_flickering"
        for sample in range(25 if is_filtered else 5):
            width = (
                256 if group == "overall_consistency" else 32
            )  # MUSIQ makes fewer patches of a wide picture.
            picture = np.kron(random.integers(0, 250, (4, width // 8, 3)), np.ones((8, 8, 1))).astype(
                np.uint8
            )
            frames = [picture] * 3
            if is_filtered:
                frames += [picture + 2] * (1 if random.random() < 1 / 3 else 2)
            write_video(folder / f"{prompt}-{sample}.mp4", frames, qp="0", preset="ultrafast", threads="1")


def command(*arguments):
    done = in_process_of_its_own(*arguments)
    assert done.returncode == 0, done.stderr[-3000:]
    return done


def test_a_killed_run_resumes_to_all_three_totals_and_shards_give_its_rows(tmp_path, home):
    videos, result = tmp_path / "videos", tmp_path / "result"
    write_flat_suite(videos, json.loads(LISTS["prompts"].read_text()))
    assert len(list(videos.iterdir())) == 6220
    inputs = (videos, "-p", tiny_protocol(tmp_path / "tiny_vbench"))
    assert command("validate", *inputs).stdout == "No problems.\n"

    with subprocess.Popen([*COMMAND, "run", *inputs, "-o", result], stderr=subprocess.DEVNULL) as first:
        while cache_entries(home) < 500 and first.poll() is None:
            time.sleep(1)
        first.kill()
    assert first.returncode == -signal.SIGKILL
    resumed = command("run", *inputs, "-o", result)
    print(resumed.stdout)
    assert "cases need no scoring" in resumed.stderr
    command("verify", result, "--inputs", videos)
    command("export", result, "--format", "vbench", "-o", tmp_path / "row.zip")
    summary = summary_of(result)
    assert [total["value"] is not None for total in summary["totals"].values()] == [True] * 3
    assert (summary["cases"], summary["quotas"]["vbench_temporal_flickering"]["kept"]) == (6230, 375)

    shards = [tmp_path / f"shard{index}" for index in (1, 2, 3)]
    for index, shard in enumerate(shards, 1):  # The first is scored afresh.
        command("run", *inputs, "--shard", f"{index}/3", "-o", shard, *["--no-cache"] * (index == 1))
    command("merge", *shards, "-o", tmp_path / "merged")
    assert (tmp_path / "merged/scores.jsonl").read_bytes() == (result / "scores.jsonl").read_bytes()
