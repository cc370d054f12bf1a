"""Whole commands: start-up, cached runs, scaling and refusals."""

import resource
import statistics
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np

import harness
from benchmarks.footage import Footage
from benchmarks.measuring import Cost, isolated, measured
from benchmarks.oversized import OVERSIZED, write_oversized
from benchmarks.tables import Table, gigabytes
from harness.demo.scene import encode_video

_COMMAND = (sys.executable, "-m", "harness")
_QUICK = ("-p", "vbench_quality_v1", "--metric", "vbench_temporal_flickering")
_SMALL = (256, 144)
# These read every frame. Of the board's own metrics, the others read at most 12, or are a drift like the last.
_BOARD_METRICS = [
    "optical_flow_aepe",
    "motion_magnitude",
    "motion_smoothness",
    "segment_continuity",
    "rollout_imaging_drift",
]
_MEMORY_CAP = 4 * 10**9


def _seconds(*arguments: object, codes: Sequence[int] = (0,), **options: object) -> float:
    start = time.perf_counter()
    done = subprocess.run([*_COMMAND, *map(str, arguments)], capture_output=True, text=True, **options)
    if done.returncode not in codes or "Traceback" in done.stderr:
        raise RuntimeError(f"harness {arguments[0]} exited {done.returncode}:\n{done.stderr}")
    return time.perf_counter() - start


def _tiny_videos(folder: Path, count: int) -> Path:
    folder.mkdir(parents=True)
    for number, frames in enumerate(
        np.random.default_rng(0).integers(0, 255, (count, 2, 16, 16, 3), np.uint8)
    ):
        (folder / f"{number:04}.mp4").write_bytes(encode_video(frames, 8))
    return folder


def start_up(folder: Path) -> Table:
    table = Table("Command", "Seconds")
    videos = {count: _tiny_videos(folder / f"videos{count}", count) for count in (4, 1000, 5000)}
    for count, path in videos.items():
        first = _seconds("run", path, *_QUICK, "-o", folder / f"result{count}")
        table.add(f"`run`, {count:,} tiny videos, no network (once)", f"{first:.2f}")
    for label, arguments in {
        "`--help`": ["--help"],
        "`protocol list`": ["protocol", "list"],
        "`verify`, 4 cases": ["verify", folder / "result4"],
        "`verify`, 5,000 cases": ["verify", folder / "result5000"],
        "`run`, 1,000 cached cases": ["run", videos[1000], *_QUICK, "-o", folder / "result1000"],
    }.items():
        table.add(label, f"{statistics.median(_seconds(*arguments) for _ in range(5)):.2f}")
    return table


def _evaluate(videos: Path, protocols: Sequence[object], metrics: Sequence[str], device: str) -> Cost:
    options = harness.Options(device, cache=False)
    output = videos.with_name(f"{videos.name}-result")
    result, cost = measured(
        lambda: harness.evaluate(videos, protocols, output, metrics=metrics, options=options)
    )
    if not result.complete:
        raise RuntimeError(f"{output} is incomplete")
    return cost


def scaling(long_sequence: Path, board: Path, folder: Path, device: str) -> Table:
    """Through the Python API, loading included. CLIP ViT-L/14 is left out: its 2 GB would hide any growth."""
    mixed = ["background_consistency", "vbench_temporal_flickering"]
    mixed += [f"long_sequence_{each}" for each in ("motion_smoothness", "dynamic_degree", "imaging_quality")]
    runs = {
        "Five metrics": (
            [long_sequence, "clip_background_v1", "vbench_quality_v1"],
            mixed,
            ((1, 24), (1, 240), (10, 24)),
        ),
        "WorldAtlas's board": ([board], _BOARD_METRICS, ((1, 13), (1, 130))),
    }
    table = Table("Metrics", "Videos", "Frames of each", "Seconds", "Peak (GB)")
    for label, (protocols, metrics, sizes) in runs.items():
        for count, frames in sizes:
            cost = isolated(_evaluate, _small_videos(folder, count, frames), protocols, metrics, device)
            table.add(label, count, frames, f"{cost.seconds:.1f}", gigabytes(cost.peak_bytes))
    return table


def _small_videos(folder: Path, count: int, frames: int) -> Path:
    videos = folder / f"{count}x{frames}"
    videos.mkdir(parents=True)
    for number in range(count):
        scene = folder / f"scene-{count}-{frames}-{number}"
        Footage(_SMALL, frames, fps=4, seed=number).write(scene)
        (scene / "scene.mp4").rename(videos / f"{number}.mp4")
    return videos


def refusals(folder: Path) -> Table:
    def cap_memory() -> None:
        resource.setrlimit(resource.RLIMIT_DATA, (_MEMORY_CAP, _MEMORY_CAP))

    table = Table("Beyond the limit", "Seconds to refuse")
    for kind in OVERSIZED:
        (folder / kind).mkdir(parents=True)
        seconds = _seconds(*write_oversized(kind, folder / kind), codes=(1, 2), preexec_fn=cap_memory)
        table.add(kind, f"{seconds:.2f}")
    return table
