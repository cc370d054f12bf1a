"""`make check-cuda`: every released protocol on a GPU against the CPU, with no download.

A weight that is already here is used. Every other is seeded in place, and the table says which.
VMBench's drafts run only if named, on the small stand-ins of the tests, which do download SAM 2.1 tiny.
"""

import os
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import click

import harness
from benchmarks.footage import Footage
from benchmarks.launching import count_launching
from benchmarks.measuring import measured
from benchmarks.pretend_cuda import pretend_cuda
from benchmarks.stand_ins import stand_in
from benchmarks.tables import Table
from benchmarks.tracker_check import BOUNDS, memory_attention_errors
from harness.protocol.folder import Protocol
from harness.protocol.shipped import load_protocol, shipped_protocols
from harness.runner.environment import resolve_devices
from harness.weights.store import inventory, obtain

_FULL_SIZE = Footage((832, 480), 81)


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
    present = [each.weight for each in inventory([protocol]) if each.state == "present"]
    weights = protocol.definition.weights.items()
    return {role: Path(obtain(weight).path) for role, weight in weights if weight in present}


def _derive(protocol: Protocol, files: dict[str, Path], scratch: Path) -> tuple[Path, list[str]]:
    """The folder of a protocol that can run here, and the roles whose weights are seeded."""
    roles, place = protocol.definition.weights, scratch / f"check_{protocol.name}"
    if protocol.is_draft:
        from benchmarks.vmbench_stand_ins import vmbench_stand_in

        return vmbench_stand_in(protocol.name, place), [role for role in roles if role != "tracker"]
    seeded = [role for role in roles if role not in files]
    return stand_in(protocol.name, place, seeded, files), seeded


def _check_scores(protocol: Protocol, derived: Path, seeded: list[str], target: Target, table: Table) -> bool:
    footage = Footage(target.size, target.frames, fps=6)
    cases = footage.write(derived.with_name(f"videos_{protocol.name}"))

    def run(device: str, output: str) -> harness.Result:
        options = harness.Options(device, cache=False)
        return harness.evaluate(cases.parent, derived, cases.parent / output, cases=cases, options=options)

    expected, cpu_cost = measured(lambda: run("cpu", "expected"))
    with target.entered():
        found, cost = measured(lambda: run(target.device, "found"))
    agreed = True
    for theirs, ours in zip(expected.rows, found.rows, strict=True):
        metric = protocol.metrics[ours.metric]
        tolerance = metric.tolerance.across_device_classes
        difference = None if ours.raw is None or theirs.raw is None else abs(ours.raw - theirs.raw)
        agrees = difference is not None and difference <= tolerance
        agreed &= agrees
        table.add(
            protocol.name,
            ours.metric,
            ", ".join(role for role in metric.networks.values() if role in seeded) or "none",
            ours.reason or theirs.reason or f"{difference:.1e}",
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


def _print_launching(derived: dict[str, Path], scratch: Path) -> None:
    print(f"\nThe launching thread on the pretend device, for {_FULL_SIZE}\n")
    columns = ("Distinct frames", "Uploads", "Waits", "Operators a frame")
    table = Table("Protocol", *columns, "Own time (ms a frame)")
    cases, frames = _FULL_SIZE.write(scratch / "full_size"), _FULL_SIZE.frames
    for name, folder in derived.items():
        distinct, tally, seconds = count_launching(folder, cases)
        counts = (distinct, tally.pictures, tally.waits.total(), tally.operators // frames)
        table.add(name, *counts, f"{1000 * seconds / frames:.2f}")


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
    protocols = list(map(load_protocol, names)) or [each for each in shipped_protocols() if not each.is_draft]
    present = [_present_files(protocol) for protocol in protocols]
    print(f"{'A pretend ' if pretend else ''}{device} against the CPU\n")
    columns = ("Protocol", "Metric", "Seeded", "Difference", "Tolerance", "Agrees")
    table, agreed, released = Table(*columns, "cpu (s)", f"{device} (s)"), True, {}
    with tempfile.TemporaryDirectory(prefix="harness-check-") as temporary:
        scratch = Path(temporary)
        os.environ["HARNESS_HOME"] = str(scratch / "home")
        for protocol, files in zip(protocols, present, strict=True):
            folder, seeded = _derive(protocol, files, scratch)
            agreed &= _check_scores(protocol, folder, seeded, target, table)
            released |= {} if protocol.is_draft else {protocol.name: folder}
        if any("tracker" in protocol.definition.weights for protocol in protocols):
            agreed &= _check_tracker(target, scratch)
        if pretend and released:
            _print_launching(released, scratch)
    sys.exit(0 if agreed else 1)


if __name__ == "__main__":
    main()
