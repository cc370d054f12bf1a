"""Each metric and each whole protocol beside its peer. Both sides load their networks before the clock starts."""

import sys
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from benchmarks.footage import Footage
from benchmarks.measuring import Cost, gigabytes, isolated, measured, print_header, print_row
from harness.inputs.decoder import Decoder
from harness.protocol.shipped import load_protocol
from harness.runner.plan import make_plan, select_metrics
from harness.runner.scoring import make_setup
from harness.runner.validation import check_cases, inspect_videos, problems_of

WHOLE = "whole"


class Timing(NamedTuple):
    raw: dict[str, float]
    cost: Cost


Timings = list[dict[str, Timing]]  # for each input, by metric


def time_ours(protocol: Path, inputs: Sequence[Path], device: str) -> Timings:
    """Validation and decoding are included, and the score cache is not used."""
    from harness.runner.engine import Engine

    selected = select_metrics([protocol])

    def score(cases: Path, metrics: Sequence[str]) -> dict[str, float]:
        plan = make_plan(cases.parent, select_metrics([protocol], metrics), cases)
        (state,) = check_cases(plan)
        inspect_videos(plan, [state])
        state.outcomes |= engine.score(state.job) if state.job else {}
        if any(outcome.raw is None for outcome in state.outcomes.values()):
            raise RuntimeError(f"{cases}: {problems_of([state]) or 'not applicable'}")
        return {name: outcome.raw for name, outcome in state.outcomes.items()}

    parts = {name: [name] for name in selected} | ({WHOLE: list(selected)} if len(selected) > 1 else {})
    with Decoder() as validating, Decoder() as scoring:  # like the networks, these start once for a whole run
        for decoder in (validating, scoring):
            decoder.probe(inputs[0].with_name("scene.mp4"))
    with Engine(
        make_setup(make_plan(inputs[0].parent, selected, inputs[0]), list(selected)), device
    ) as engine:
        return [
            {name: Timing(*measured(partial(score, cases, metrics))) for name, metrics in parts.items()}
            for cases in inputs
        ]


def time_peer(protocol: Path, inputs: Sequence[Path], device: str) -> Timings:
    """A peer shares nothing between metrics, so its whole is their sum."""
    from benchmarks.peers.by_metric import peers_of

    sys.stdout = sys.stderr  # the peers print as they load; this process is theirs alone

    def score(name: str, peer: Callable[[Path], float], cases: Path) -> dict[str, float]:
        return {name: peer(cases)}

    peers, timings = peers_of(load_protocol(protocol), device), []
    for cases in inputs:
        each = {name: Timing(*measured(partial(score, name, peer, cases))) for name, peer in peers.items()}
        seconds, peaks = zip(*(timing.cost for timing in each.values()), strict=True)
        raw = {name: timing.raw[name] for name, timing in each.items()}
        for name, metric in load_protocol(protocol).metrics.items():
            if metric.needs:  # on both sides, its row includes the metric that it needs
                own, needed = each[name].cost, each[metric.needs].cost
                each[name] = Timing(each[name].raw, own._replace(seconds=own.seconds + needed.seconds))
        timings.append(each | {WHOLE: Timing(raw, Cost(sum(seconds), max(peaks)))})
    return timings


def compare(title: str, protocol: Path, footage: Sequence[Footage], folder: Path, device: str) -> None:
    inputs = [each.write(folder / str(number)) for number, each in enumerate(footage)]
    ours, theirs = (isolated(side, protocol, inputs, device) for side in (time_ours, time_peer))
    columns = ("Ours (s)", "Peer (s)", "Ratio", "Ours (GB)", "Peer (GB)", "Largest difference")
    print_header(title, "Input", "Metric", *columns)
    for each, our_timings, their_timings in zip(footage, ours, theirs, strict=True):
        for name, our in our_timings.items():
            their = their_timings[name]
            print_row(
                each,
                f"**{name}**" if name == WHOLE else name,
                f"{our.cost.seconds:.2f}",
                f"{their.cost.seconds:.2f}",
                f"{their.cost.seconds / our.cost.seconds:.2f}",
                gigabytes(our.cost.peak_bytes),
                gigabytes(their.cost.peak_bytes),
                f"{max(abs(our.raw[metric] - raw) for metric, raw in their.raw.items()):.0e}",
            )
