"""`make bench`: prints Markdown tables. Run it on an otherwise idle machine."""

import os
import tempfile
import time
from collections.abc import Mapping
from pathlib import Path
from unittest import mock

import click

from benchmarks import commands
from benchmarks.board_rows import vbench_row, worldatlas_rows
from benchmarks.comparison import compare, compare_folders, metric_table
from benchmarks.footage import Footage
from benchmarks.machine import AVX2_CAPS, describe_machine
from benchmarks.measuring import isolated
from benchmarks.peers.install import PEERS, RAFT_SINTEL
from benchmarks.scorer import scorer_overhead
from benchmarks.stand_ins import including, stand_in
from benchmarks.tables import PERFORMANCE_PAGE, Table, with_section
from harness.protocol.definition import Weight
from harness.protocol.shipped import load_protocol

_WIDE, _HD = (832, 480), (1280, 720)
_FULL_SIZE = [Footage(_WIDE, 81)]
# Larger frames come last: a process keeps the memory that it has used.
_FOOTAGE = {
    "clip_background_v1": [Footage(_WIDE, 81), Footage(_HD, 81)],
    "aligned_mask_contrast_v2": [Footage(_WIDE, 17)],
    "long_sequence_v1": [Footage(_WIDE, 32), Footage(_WIDE, 32, moving=False), Footage(_HD, 5)],
    "vmbench_v1": [Footage(_WIDE, 5, fps=4)],
}
_ROWS = {
    "vbench_v1": (vbench_row, Footage((512, 320), 16)),
    "worldatlas_board_v1": (worldatlas_rows, Footage(_WIDE, 13)),
}
_FOLDER_FOOTAGE = [Footage(_WIDE, 32), Footage(_HD, 5), Footage(_HD, 81)]
# What the section avx2 times again, with the libraries capped as on a processor without AVX-512.
_CAPPED = ("clip_background_v1", "aligned_mask_contrast_v2", "long_sequence_v1")
SECTIONS = (*_ROWS, *_FOOTAGE, "avx2", "folders", "scaling", "scorer", "commands", "refusals")
# Its dimensions are among those of vbench_v1, but it needs no second environment, so a GPU machine can run it.
_ONLY_IF_NAMED = "vbench_quality_v1"
_TRAINED = ("clip", "clip_text", "dino", "sam2")


def _protocol(name: str, scratch: Path, all_seeded: bool) -> Path:
    """Trained CLIP, DINO, SAM 2 and RAFT; the other networks are seeded, which costs the same time."""
    folder = scratch / f"bench_{name}"
    if folder.exists():
        return folder
    if name == "vmbench_v1":
        from benchmarks.vmbench_stand_ins import WIDE_RATER, shorten, vmbench_stand_in

        return vmbench_stand_in(name, folder, shorten, rater=WIDE_RATER)
    definition = load_protocol(name).definition
    edit = including({each.name: _protocol(each.name, scratch, all_seeded) for each in definition.includes})
    if all_seeded:
        return stand_in(name, folder, definition.weights, edit=edit)
    weights = definition.weights
    files = {role: RAFT_SINTEL for role, weight in weights.items() if weight.network == "raft"}
    if name == "vbench_v1":
        files |= _vbench_files(weights, scratch)
    seeded = [
        role for role, each in weights.items() if each.network not in _TRAINED and role != "bert_vocabulary"
    ]
    return stand_in(name, folder, seeded, files, edit)


def _vbench_files(weights: Mapping[str, Weight], scratch: Path) -> dict[str, Path]:
    """The original's lists, and a detector whose boxes are small enough for several to fit a frame."""
    from benchmarks.seeding.grit import write_grit

    write_grit(weights["object_detector"], scratch / "grit.pth", box_side=min(_ROWS["vbench_v1"][1].size))
    return {
        "object_detector": scratch / "grit.pth",
        "action_classes": PEERS / "vbench/third_party/umt/kinetics_400_categories.txt",
        "captioner_tags": PEERS / "vbench/third_party/tag2Text/tag_class.py",
    }


def _run(section: str, scratch: Path, device: str, full_size: bool, seeded: bool) -> Table:
    folder = scratch / section
    match section:
        case "avx2":
            table = metric_table()
            for name in _CAPPED:
                footage = [each for each in _FOOTAGE[name] if each.size == _WIDE]
                compare(_protocol(name, scratch, seeded), footage, folder / name, device, table)
            return table
        case "folders":
            return compare_folders(_FOLDER_FOOTAGE, folder)
        case "scaling":
            protocols = (
                _protocol(name, scratch, seeded) for name in ("long_sequence_v1", "worldatlas_board_v1")
            )
            return commands.scaling(*protocols, folder, device)
        case "scorer":
            return isolated(scorer_overhead)
        case "commands":
            return commands.start_up(folder)
        case "refusals":
            return commands.refusals(folder)
    protocol = _protocol(section, scratch, seeded)
    if section in _ROWS:
        time_row, footage = _ROWS[section]
        return time_row(protocol, _FULL_SIZE[0] if full_size else footage, folder, device)
    footage = _FULL_SIZE if full_size else _FOOTAGE.get(section, [Footage(_WIDE, 16)])
    return compare(protocol, footage, folder, device, metric_table())


@click.command()
@click.argument("sections", nargs=-1, type=click.Choice([*SECTIONS, _ONLY_IF_NAMED]))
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
    uncapped = describe_machine(device)
    print(uncapped)
    with tempfile.TemporaryDirectory(prefix="harness-bench-") as scratch:
        os.environ["HARNESS_HOME"] = str(Path(scratch, "home"))
        for section in sections or SECTIONS:
            print(f"\n### {section}\n", flush=True)
            started = time.perf_counter()
            caps = AVX2_CAPS if section == "avx2" else {}
            with mock.patch.dict(os.environ, caps):  # Each side is timed in a new process, which reads them.
                machine = isolated(describe_machine, device) if caps else uncapped
                table = _run(section, Path(scratch), device, full_size, seeded)
            print(f"\nThis section took {(time.perf_counter() - started) / 60:.1f} minutes.", flush=True)
            if write and section in SECTIONS:
                text = f"{machine}\n\n{table}"
                PERFORMANCE_PAGE.write_text(with_section(PERFORMANCE_PAGE.read_text(), section, text))


if __name__ == "__main__":
    main()
