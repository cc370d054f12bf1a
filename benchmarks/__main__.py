"""`make bench`: prints Markdown tables. Run it on an otherwise idle machine."""

import os
import tempfile
import time
from pathlib import Path

import click

from benchmarks import commands
from benchmarks.comparison import compare, compare_folders
from benchmarks.footage import Footage
from benchmarks.machine import describe_machine
from benchmarks.peers.install import RAFT_SINTEL
from benchmarks.stand_ins import stand_in
from benchmarks.tables import PERFORMANCE_PAGE, Table, with_section
from harness.protocol.shipped import load_protocol

_WIDE, _HD = (832, 480), (1280, 720)
_FULL_SIZE = [Footage(_WIDE, 81)]
# Larger frames come last: a process keeps the memory that it has used. VBench's networks run at other sizes
# and on still video in the long sequence, so its own section is short.
_FOOTAGE = {
    "clip_background_v1": [Footage(_WIDE, 81), Footage(_HD, 81)],
    "aligned_mask_contrast_v2": [Footage(_WIDE, 17)],
    "long_sequence_v1": [Footage(_WIDE, 32), Footage(_WIDE, 32, moving=False), Footage(_HD, 5)],
    "vbench_quality_v1": [Footage(_WIDE, 16)],
    "vmbench_v1": [Footage(_WIDE, 5, fps=4)],
}
_FOLDER_FOOTAGE = [Footage(_WIDE, 32), Footage(_HD, 5), Footage(_HD, 81)]
SECTIONS = (*_FOOTAGE, "folders", "scaling", "commands", "refusals")


def _protocol(name: str, folder: Path, all_seeded: bool) -> Path:
    """Trained CLIP, DINO, SAM 2 and RAFT; the other networks are seeded, which costs the same time."""
    folder = folder / f"bench_{name}"
    if folder.exists():
        return folder
    if name == "vmbench_v1":
        from benchmarks.vmbench_stand_ins import WIDE_RATER, shorten, vmbench_stand_in

        return vmbench_stand_in(name, folder, shorten, rater=WIDE_RATER)
    if all_seeded:
        return stand_in(name, folder, load_protocol(name).definition.weights)
    if name in ("long_sequence_v1", "vbench_quality_v1"):
        return stand_in(name, folder, ("interpolator", "quality", "aesthetic_head"), {"flow": RAFT_SINTEL})
    return stand_in(name, folder, ["flow"] if name == "aligned_mask_contrast_v2" else [])


def _run(section: str, scratch: Path, device: str, full_size: bool, seeded: bool) -> Table:
    folder = scratch / section
    match section:
        case "folders":
            return compare_folders(_FOLDER_FOOTAGE, folder)
        case "scaling":
            return commands.scaling(_protocol("long_sequence_v1", scratch, seeded), folder, device)
        case "commands":
            return commands.start_up(folder)
        case "refusals":
            return commands.refusals(folder)
    return compare(
        _protocol(section, scratch, seeded), _FULL_SIZE if full_size else _FOOTAGE[section], folder, device
    )


@click.command()
@click.argument("sections", nargs=-1, type=click.Choice(SECTIONS))
@click.option("--device", default="cpu", show_default=True, help="cpu or cuda:0.")
@click.option("--full-size", is_flag=True, help="81 frames at 832x480, for a GPU.")
@click.option(
    "--seeded", is_flag=True, help="Seed every weight of the released protocols, and download none."
)
@click.option(
    "--write", is_flag=True, help="Replace each section's table in docs/performance.md as it finishes."
)
def main(sections: tuple[str, ...], device: str, full_size: bool, seeded: bool, write: bool) -> None:
    """Run these SECTIONS (default: all)."""
    machine = describe_machine(device)
    print(machine)
    with tempfile.TemporaryDirectory(prefix="harness-bench-") as scratch:
        os.environ["HARNESS_HOME"] = str(Path(scratch, "home"))
        for section in sections or SECTIONS:
            print(f"\n### {section}\n", flush=True)
            started = time.perf_counter()
            table = _run(section, Path(scratch), device, full_size, seeded)
            print(f"\nThis section took {(time.perf_counter() - started) / 60:.1f} minutes.", flush=True)
            if write:
                text = f"{machine}\n\n{table}"
                PERFORMANCE_PAGE.write_text(with_section(PERFORMANCE_PAGE.read_text(), section, text))


if __name__ == "__main__":
    main()
