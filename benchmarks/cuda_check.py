"""`make check-cuda`: every released protocol on a GPU against the CPU, with no download.

A weight that is already here is used. Every other is seeded in place, and the table says which.
VMBench's drafts run only if named, on the small stand-ins of the tests, which do download SAM 2.1 tiny.
"""

import os
import sys
import tempfile
from pathlib import Path

import click

import harness
from benchmarks.footage import Footage
from benchmarks.measuring import measured
from benchmarks.stand_ins import stand_in
from benchmarks.tables import Table
from harness.protocol.folder import Protocol
from harness.protocol.shipped import load_protocol, shipped_protocols
from harness.runner.environment import resolve_devices
from harness.weights.store import inventory, obtain


def _present_files(protocol: Protocol) -> dict[str, Path]:
    present = [each.weight for each in inventory([protocol]) if each.state == "present"]
    weights = protocol.definition.weights.items()
    return {role: Path(obtain(weight).path) for role, weight in weights if weight in present}


def check(
    protocol: Protocol, files: dict[str, Path], folder: Path, device: str, size: tuple[int, int], table: Table
) -> bool:
    seeded = [role for role in protocol.definition.weights if role not in files]
    place = folder / f"check_{protocol.name}"
    if protocol.is_draft:
        from benchmarks.vmbench_stand_ins import vmbench_stand_in

        derived, seeded = (
            vmbench_stand_in(protocol.name, place),
            list(protocol.definition.weights.keys() - {"tracker"}),
        )
    else:
        derived = stand_in(protocol.name, place, seeded, files)
    # A seeded tracker's masks are noise after the first frame, so it is given one pair only.
    cases = Footage(size, 2 if "tracker" in seeded else 9, fps=6).write(folder / protocol.name)

    def run(on: str, output: str) -> harness.Result:
        options = harness.Options(on, cache=False)
        return harness.evaluate(cases.parent, derived, cases.parent / output, cases=cases, options=options)

    (expected, cpu_cost), (found, cost) = (
        measured(lambda: run("cpu", "a")),
        measured(lambda: run(device, "b")),
    )
    agreed = True
    for theirs, ours in zip(expected.rows, found.rows, strict=True):
        tolerance = protocol.metrics[ours.metric].tolerance.across_device_classes
        difference = None if ours.raw is None or theirs.raw is None else abs(ours.raw - theirs.raw)
        agrees = difference is not None and difference <= tolerance
        agreed &= agrees
        table.add(
            protocol.name,
            ours.metric,
            ", ".join(role for role in protocol.metrics[ours.metric].networks.values() if role in seeded)
            or "none",
            ours.reason or theirs.reason or f"{difference:.1e}",
            tolerance,
            "yes" if agrees else "NO",
            f"{cpu_cost.seconds:.1f}",
            f"{cost.seconds:.1f}",
        )
    return agreed


@click.command()
@click.argument("names", metavar="[PROTOCOL]...", nargs=-1)
@click.option("--device", default="cuda:0", show_default=True)
@click.option("--size", type=(int, int), default=(832, 480), show_default=True)
def main(names: tuple[str, ...], device: str, size: tuple[int, int]) -> None:
    """Exits 1 if a score is beyond its protocol's tolerance. Times are for whole protocols, loading included."""
    try:
        resolve_devices(device)
    except harness.HarnessError as error:
        raise click.ClickException(str(error)) from None
    protocols = list(map(load_protocol, names)) or [each for each in shipped_protocols() if not each.is_draft]
    present = [_present_files(protocol) for protocol in protocols]
    columns = (
        "Protocol",
        "Metric",
        "Seeded",
        "Difference",
        "Tolerance",
        "Agrees",
        "cpu (s)",
        f"{device} (s)",
    )
    print(f"{device} against the CPU\n")
    table = Table(*columns)
    with tempfile.TemporaryDirectory(prefix="harness-check-") as scratch:
        os.environ["HARNESS_HOME"] = str(Path(scratch, "home"))
        agreed = [
            check(*each, Path(scratch), device, size, table) for each in zip(protocols, present, strict=True)
        ]
    sys.exit(0 if all(agreed) else 1)


if __name__ == "__main__":
    main()
