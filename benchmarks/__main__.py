"""`make bench`: prints Markdown tables. Run it on an otherwise idle machine."""

import os
import platform
import tempfile
import time
from pathlib import Path

import click
import torch

from benchmarks import commands
from benchmarks.comparison import compare, compare_folders
from benchmarks.footage import Footage
from benchmarks.peers.install import RAFT_SINTEL
from benchmarks.stand_ins import stand_in
from benchmarks.vmbench_stand_ins import WIDE_RATER, shorten, vmbench_stand_in

_WIDE, _HD = (832, 480), (1280, 720)
_CLIPS = [Footage(size, count, moving) for size, count in ((_WIDE, 32), (_HD, 5)) for moving in (True, False)]
_FULL_SIZE = [Footage(size, 81, moving) for size in (_WIDE, _HD) for moving in (True, False)]
_FOOTAGE = {
    "clip_background_v1": [Footage(_WIDE, 81), Footage(_HD, 81)],
    "aligned_mask_contrast_v2": [Footage(_WIDE, 17)],
    "long_sequence_v1": _CLIPS,
    "vbench_quality_v1": _CLIPS,
    "vmbench_v1": [Footage(_WIDE, 5, fps=4)],
}
_SECTIONS = (*_FOOTAGE, "folders", "scaling", "commands", "refusals")


def _protocol(name: str, folder: Path) -> Path:
    """Trained CLIP, DINO, SAM 2 and RAFT; the other networks are seeded, which costs the same time."""
    folder = folder / f"bench_{name}"
    if folder.exists():
        return folder
    if name == "vmbench_v1":
        return vmbench_stand_in(name, folder, shorten, rater=WIDE_RATER)
    if name in ("long_sequence_v1", "vbench_quality_v1"):
        return stand_in(name, folder, ("interpolator", "quality", "aesthetic_head"), {"flow": RAFT_SINTEL})
    return stand_in(name, folder, ["flow"] if name == "aligned_mask_contrast_v2" else [])


def _matrix_rate(device: str) -> float:
    """GFLOP/s of a large float32 product, by the faster of torch's routes."""
    from harness.networks.kernels.linear import Linear

    left, right = torch.rand(2, 2048, 2048, device=device)
    linear, best = Linear(right, right[0]), float("inf")
    for product in [linear, left.matmul] * 5:
        start = time.perf_counter()
        product(left).sum().item()
        best = min(best, time.perf_counter() - start)
    return 2 * 2048**3 / best / 1e9


@click.command()
@click.argument("sections", nargs=-1, type=click.Choice(_SECTIONS))
@click.option("--device", default="cpu", show_default=True, help="cpu or cuda:0.")
@click.option("--full-size", is_flag=True, help="81 frames at 832x480 and 1280x720, for a GPU.")
def main(sections: tuple[str, ...], device: str, full_size: bool) -> None:
    """Run these SECTIONS (default: all)."""
    started = time.perf_counter()
    name = platform.machine() if device == "cpu" else torch.cuda.get_device_name(device)
    print(f"{name}, {torch.get_num_threads()} threads, torch {torch.__version__}")
    print(f"Best float32 matrix product: {_matrix_rate(device):.0f} GFLOP/s")
    with tempfile.TemporaryDirectory(prefix="harness-bench-") as scratch:
        os.environ["HARNESS_HOME"] = str(Path(scratch, "home"))
        for section in sections or _SECTIONS:
            folder = Path(scratch, section)
            if section == "scaling":
                commands.scaling(_protocol("long_sequence_v1", Path(scratch)), folder, device)
            elif section == "folders":
                compare_folders([*_CLIPS[::2], Footage(_HD, 81)], folder)
            elif section == "commands":
                commands.start_up(folder)
            elif section == "refusals":
                commands.refusals(folder)
            else:
                footage = _FULL_SIZE if full_size else _FOOTAGE[section]
                compare(f"`{section}`", _protocol(section, Path(scratch)), footage, folder, device)
    print(f"\nThe whole run took {(time.perf_counter() - started) / 60:.0f} minutes.")


if __name__ == "__main__":
    main()
