"""A whole row of VBench's board, and of WorldAtlas's, beside the originals."""

from dataclasses import replace
from pathlib import Path

from benchmarks.comparison import COLUMNS, WHOLE, Timing, cells, row_by_row, summed, time_ours, time_peer
from benchmarks.footage import Footage
from benchmarks.measuring import Cost, isolated
from benchmarks.tables import Table
from harness.inputs.case import labels_of
from harness.inputs.cases_file import read_cases
from harness.protocol.applicability import reason_left_out
from harness.runner.plan import select_metrics

_FLICKERING = "vbench_temporal_flickering"
# The videos that each dimension scores in the standard suite. Flickering needs five static ones for each prompt.
_VIDEOS = {
    "subject_consistency": 360,
    "background_consistency": 430,
    "temporal_flickering": 375,
    "motion_smoothness": 360,
    "dynamic_degree": 360,
    "aesthetic_quality": 465,
    "imaging_quality": 465,
    "object_class": 395,
    "multiple_objects": 410,
    "human_action": 500,
    "color": 425,
    "spatial_relationship": 420,
    "scene": 430,
    "appearance_style": 450,
    "temporal_style": 500,
    "overall_consistency": 465,
}
SUITES = ("image_static", "image_dynamic")


def vbench_row(protocol: Path, footage: Footage, folder: Path, device: str) -> Table:
    """Each dimension alone, and their sum over the suite. Flickering goes through the static filter."""
    candidate = replace(footage, fields=footage.fields | {"static_filter": True})
    moving, still = (
        candidate.write(folder / "moving"),
        replace(candidate, moving=False).write(folder / "still"),
    )
    rows = {moving: [f"vbench_{name}" for name in _VIDEOS], still: [_FLICKERING]}
    ours, theirs = (row_by_row(side, protocol, rows, device) for side in (time_ours, time_peer))
    table, weighted = Table("Dimension", "Videos", *COLUMNS), ([], [])
    for name, count in _VIDEOS.items():
        key = (still if f"vbench_{name}" == _FLICKERING else moving, f"vbench_{name}")
        table.add(name, count, *cells(ours[key], theirs[key]))
        for side, (raw, (seconds, peak)) in zip(weighted, (ours[key], theirs[key]), strict=True):
            side.append(Timing(raw, Cost(count * seconds, peak)))
    table.add(
        "a sample that the filter rejects", "", *cells(ours[moving, _FLICKERING], theirs[moving, _FLICKERING])
    )
    table.add(f"**the suite**, at {footage}", "", *cells(*map(summed, weighted)))
    return table


def worldatlas_rows(protocol: Path, footage: Footage, folder: Path, device: str) -> Table:
    """One run of all of a suite's metrics, beside the sum of the original's."""
    metrics, table = select_metrics([protocol]), Table("Input", "Suite", *COLUMNS, "The peer's slowest (s)")
    for suite in SUITES:
        cases = replace(footage, fields=footage.fields | {"suite": suite}).write(folder / suite)
        labels = labels_of(read_cases(cases, cases.parent)[0].fields)
        names = [
            name for name, each in metrics.items() if not reason_left_out(name, each.metrics[name], labels)
        ]
        (ours,) = isolated(time_ours, protocol, {cases: [WHOLE]}, device).values()
        theirs = isolated(time_peer, protocol, {cases: names}, device)
        slowest = sorted(names, key=lambda name: -theirs[cases, name].cost.seconds)[:4]
        shares = ", ".join(f"{name} {theirs[cases, name].cost.seconds:.0f}" for name in slowest)
        table.add(footage, suite, *cells(ours, summed(list(theirs.values()))), shares)
    return table
