"""`make check-cuda`: every protocol on a GPU against the CPU, with no download.

A weight that is already here is used. Every other is seeded in place, and the table says which.
VMBench's run only if named, on the small stand-ins of the tests, which do download SAM 2.1 tiny.
"""

import os
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple
from unittest import mock

import click

import harness
from benchmarks.board_rows import SUITES
from benchmarks.comparison import difference
from benchmarks.footage import Footage
from benchmarks.launching import count_launching
from benchmarks.measuring import measured
from benchmarks.pretend_cuda import pretend_cuda
from benchmarks.stand_ins import including, stand_in
from benchmarks.tables import Table
from benchmarks.tracker_check import BOUNDS, memory_attention_errors
from harness.protocol.folder import Protocol
from harness.protocol.shipped import load_protocol, load_with_included, shipped_protocols
from harness.runner.environment import resolve_devices
from harness.weights.store import inventory, obtain

_FULL_SIZE = Footage((832, 480), 81)
# The other metrics of these protocols are those of vbench_v1.
_OWN_METRICS = {
    "vbench_long_v1": ["vbench_subject_consistency", "vbench_background_consistency"],
    "vbench_i2v_v1": ["vbench_i2v_subject", "vbench_i2v_background", "vbench_camera_motion"],
}
# The fewest frames and the rate that give Long several clips, and the camera's tracker a window.
_FOOTAGE = {"vbench_long_v1": (3, 1), "vbench_i2v_v1": (5, 6)}
# What these do next depends on their values, so the pretend device must compute them. It gets them this narrow,
# but with all their layers, since the launching thread's work follows the number of layers and not their width.
_NARROW = {
    "grit": {
        "channels": 8,
        "backbone": {"width": 16, "heads": 2},
        "proposals": {"groups": 2},
        "cascade": {"width": 16},
        "text": {"width": 32, "heads": 2},
    },
    "tag2text": {"swin": {"embed_dim": 8, "num_heads": [1, 1, 2, 2]}, "text": {"width": 16, "heads": 2}},
}


class Launch(NamedTuple):
    """One row of the launching thread's table."""

    label: str
    protocol: Path
    metrics: list[str]
    fields: dict[str, object]  # of the case
    computes: bool = False


class Target(NamedTuple):
    device: str
    entered: Callable[[], AbstractContextManager[object]]
    size: tuple[int, int]
    frames: int


@contextmanager
def _pretending() -> Iterator[None]:
    """The pretend device exists only in this process, so no worker may be started for it."""
    with pretend_cuda(), mock.patch("harness.runner.local.needs_workers", lambda _: False):
        yield


def _present_files(protocol: Protocol) -> dict[str, Path]:
    present = {each.weight.sha256 for each in inventory([protocol]) if each.state == "present"} - {None}
    weights = protocol.definition.weights.items()
    return {role: Path(obtain(weight).path) for role, weight in weights if weight.sha256 in present}


def _is_vmbench(protocol: Protocol) -> bool:
    return "vmbench_total" in protocol.definition.totals


def _metrics_of(protocol: Protocol) -> list[str]:
    return _OWN_METRICS.get(protocol.name, list(protocol.metrics))


def _derive(name: str, present: Mapping[str, dict[str, Path]], scratch: Path) -> Path:
    """The folder of a protocol that can run here."""
    protocol, place = load_protocol(name), scratch / f"check_{name}"
    if place.exists():
        return place
    if _is_vmbench(protocol):
        from benchmarks.vmbench_stand_ins import vmbench_stand_in

        return vmbench_stand_in(name, place)
    included = {each.name: _derive(each.name, present, scratch) for each in protocol.definition.includes}
    needed = [*protocol.weights_for(_metrics_of(protocol)), *filter(None, [protocol.definition.cases])]
    return stand_in(name, place, needed, present[name], including(included))


def _check_scores(protocol: Protocol, derived: Path, target: Target, table: Table) -> bool:
    frames, fps = _FOOTAGE.get(protocol.name, (0, 6))
    footage = Footage(target.size, max(frames, target.frames), fps=fps)
    cases, weights = (
        footage.write(derived.with_name(f"videos_{protocol.name}")),
        load_protocol(derived).definition.weights,
    )
    seeded = [
        role for role, weight in protocol.definition.weights.items() if weights[role].sha256 != weight.sha256
    ]

    def run(device: str, output: str) -> harness.Result:
        options, metrics = harness.Options(device, cache=False), _metrics_of(protocol)
        return harness.evaluate(
            cases.parent, derived, cases.parent / output, cases=cases, metrics=metrics, options=options
        )

    expected, cpu_cost = measured(lambda: run("cpu", "expected"))
    with target.entered():
        found, cost = measured(lambda: run(target.device, "found"))
    agreed = True
    for theirs, ours in zip(expected.rows, found.rows, strict=True):
        metric = protocol.metrics[ours.metric]
        tolerance, gap = metric.tolerance.across_device_classes, difference(ours.raw, theirs.raw)
        agrees = gap <= tolerance and "error" not in (ours.status, theirs.status)
        agreed &= agrees
        table.add(
            protocol.name,
            ours.metric,
            ", ".join(role for role in metric.networks.values() if role in seeded) or "none",
            ours.reason or theirs.reason or f"{gap:.1e}",
            tolerance,
            "yes" if agrees else "NO",
            f"{cpu_cost.seconds:.1f}",
            f"{cost.seconds:.1f}",
        )
    return agreed


def _check_tracker(target: Target, scratch: Path) -> bool:
    print("\nSAM 2's memory attention, which a seeded tracker's masks hardly show\n")
    table, agreed = Table("Precision", "Relative error", "Bound", "Agrees"), True
    for precision, error in memory_attention_errors(target.device, target.entered, scratch).items():
        agrees = error <= BOUNDS[precision]
        agreed &= agrees
        table.add(precision, f"{error:.1e}", BOUNDS[precision], "yes" if agrees else "NO")
    return agreed


def _print_launching(derived: Mapping[Protocol, Path], scratch: Path) -> None:
    print(f"\nThe launching thread on the pretend device, for {_FULL_SIZE}\n")
    table = Table(
        "Protocol",
        "Distinct frames",
        "Uploads",
        "Waits",
        "Operators a frame",
        "Own time (ms a frame)",
        "Host operators (ms a frame)",
    )
    for number, launch in enumerate(_launches(derived)):
        cases = replace(_FULL_SIZE, fields=launch.fields).write(scratch / f"full_size_{number}")
        distinct, tally, seconds = count_launching(
            launch.protocol, cases, launch.metrics, computes=launch.computes
        )
        counts = (distinct, tally.pictures, tally.waits.total(), tally.operators // _FULL_SIZE.frames)
        table.add(launch.label, *counts, *(f"{1000 * each / _FULL_SIZE.frames:.2f}" for each in seconds))


def _launches(derived: Mapping[Protocol, Path]) -> Iterator[Launch]:
    for protocol, folder in derived.items():
        names = _metrics_of(protocol)
        writing = [
            name
            for name in names
            if any(each.network in _NARROW for each in protocol.weights_for([name]).values())
        ]
        if protocol.separate_by:
            yield from (Launch(f"{protocol.name}, {suite}", folder, [], {"suite": suite}) for suite in SUITES)
        elif not _is_vmbench(protocol):
            followed = [name for name in names if name not in writing]
            part = f", {len(followed)} of its metrics" if len(followed) < len(protocol.metrics) else ""
            yield Launch(protocol.name + part, folder, followed, {})
        if writing:
            narrow = folder.with_name(f"narrow_{protocol.name}")
            stand_in(
                protocol.name,
                narrow,
                [*protocol.weights_for(writing), str(protocol.definition.cases)],
                edit=_narrow,
            )
            yield Launch(f"{protocol.name}, the other {len(writing)}", narrow, writing, {}, computes=True)


def _narrow(document: dict[str, Any]) -> None:
    for weight in document["weights"].values():
        for key, value in _NARROW.get(weight.get("network"), {}).items():
            sizes = weight["architecture"]
            sizes[key] = sizes[key] | value if isinstance(value, dict) else value


@click.command()
@click.argument("names", metavar="[PROTOCOL]...", nargs=-1)
@click.option("--device", default="cuda:0", show_default=True)
@click.option("--pretend", is_flag=True, help="Use a pretend GPU, and count what the launching thread does.")
def main(names: tuple[str, ...], device: str, pretend: bool) -> None:
    """Exits 1 if a score is beyond its protocol's tolerance. Times are for whole protocols, loading included."""
    # From three frames on, a score depends on the tracker's memory. The pretend device is no faster than the CPU.
    target = (
        Target(device, _pretending, (256, 144), 3) if pretend else Target(device, nullcontext, (832, 480), 9)
    )
    try:
        with target.entered():
            resolve_devices(device)
    except harness.HarnessError as error:
        raise click.ClickException(str(error)) from None
    protocols = list(map(load_protocol, names)) or [
        each for each in shipped_protocols() if not _is_vmbench(each)
    ]
    present = {
        each.name: _present_files(each)
        for protocol in protocols
        for each in load_with_included(protocol.name)
    }
    print(f"{'A pretend ' if pretend else ''}{device} against the CPU\n")
    columns = ("Protocol", "Metric", "Seeded", "Difference", "Tolerance", "Agrees")
    table, agreed, derived = Table(*columns, "cpu (s)", f"{device} (s)"), True, {}
    with tempfile.TemporaryDirectory(prefix="harness-check-") as temporary:
        scratch = Path(temporary)
        os.environ["HARNESS_HOME"] = str(scratch / "home")
        for protocol in protocols:
            derived[protocol] = _derive(protocol.name, present, scratch)
            agreed &= _check_scores(protocol, derived[protocol], target, table)
        if any("tracker" in protocol.definition.weights for protocol in protocols):
            agreed &= _check_tracker(target, scratch)
        if pretend:
            _print_launching(derived, scratch)
    sys.exit(0 if agreed else 1)


if __name__ == "__main__":
    main()
