"""Each metric and each whole protocol beside its peer. Both sides load their networks before the clock starts."""

import shutil
import sys
import tempfile
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import harness
from benchmarks.footage import Footage
from benchmarks.measuring import Cost, gigabytes, isolated, print_header, print_row, typical
from harness.engine.allocator import reusing_memory
from harness.protocol.folder import Protocol
from harness.protocol.shipped import load_protocol
from harness.runner.plan import make_plan, select_metrics
from harness.runner.scoring import make_setup
from harness.runner.validation import check_cases, inspect_videos, problems_of

WHOLE = "whole"
_FLICKERING = "vbench_temporal_flickering"
_COLUMNS = ("Ours (s)", "Peer (s)", "Ratio", "Ours (GB)", "Peer (GB)", "Largest difference")


class Timing(NamedTuple):
    raw: dict[str, float]
    cost: Cost


Timings = list[dict[str, Timing]]  # for each input, by metric


def time_ours(protocol: Path, inputs: Sequence[Path], device: str) -> Timings:
    """Validation and decoding are included, and the score cache is not used."""
    from harness.runner.jobs import JobScorer

    selected = select_metrics([protocol])

    def score(cases: Path, metrics: dict[str, Protocol]) -> dict[str, float]:
        plan = make_plan(cases.parent, metrics, cases)
        (state,) = check_cases(plan)
        inspect_videos(plan, [state])
        state.outcomes |= scorer.score(state.job) if state.job else {}
        if any(outcome.raw is None for outcome in state.outcomes.values()):
            raise RuntimeError(f"{cases}: {problems_of([state]) or 'not applicable'}")
        return {name: outcome.raw for name, outcome in state.outcomes.items()}

    parts = {name: select_metrics([protocol], [name]) for name in selected}
    parts |= {WHOLE: selected} if len(selected) > 1 else {}
    with JobScorer(
        make_setup(make_plan(inputs[0].parent, selected, inputs[0]), list(selected)), device
    ) as scorer:
        return [
            {name: Timing(*typical(partial(score, cases, metrics))) for name, metrics in parts.items()}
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
        each = {name: Timing(*typical(partial(score, name, peer, cases))) for name, peer in peers.items()}
        seconds, peaks = zip(*(timing.cost for timing in each.values()), strict=True)
        raw = {name: timing.raw[name] for name, timing in each.items()}
        for name, metric in load_protocol(protocol).metrics.items():
            if metric.needs:  # on both sides, its row includes the metric that it needs
                own, needed = each[name].cost, each[metric.needs].cost
                each[name] = Timing(each[name].raw, own._replace(seconds=own.seconds + needed.seconds))
        timings.append(each | {WHOLE: Timing(raw, Cost(sum(seconds), max(peaks)))})
    return timings


def _cells(our: Timing, their: Timing) -> list[str]:
    return [
        f"{our.cost.seconds:.2f}",
        f"{their.cost.seconds:.2f}",
        f"{their.cost.seconds / our.cost.seconds:.2f}",
        gigabytes(our.cost.peak_bytes),
        gigabytes(their.cost.peak_bytes),
        f"{max(abs(our.raw[name] - raw) for name, raw in their.raw.items()):.0e}",
    ]


def compare(title: str, protocol: Path, footage: Sequence[Footage], folder: Path, device: str) -> None:
    inputs = [each.write(folder / str(number)) for number, each in enumerate(footage)]
    ours, theirs = (isolated(side, protocol, inputs, device) for side in (time_ours, time_peer))
    print_header(title, "Input", "Metric", *_COLUMNS)
    for each, our_timings, their_timings in zip(footage, ours, theirs, strict=True):
        for name, our in our_timings.items():
            print_row(each, f"**{name}**" if name == WHOLE else name, *_cells(our, their_timings[name]))


def _time_our_folder(videos: Path) -> Timing:
    def score() -> dict[str, float]:
        output = Path(tempfile.mkdtemp(dir=videos.parent))
        result = harness.evaluate(
            videos,
            ["vbench_quality_v1"],
            output,
            metrics=[_FLICKERING],
            options=harness.Options("cpu", cache=False),
        )
        return {row.sample_id: row.raw for row in result.rows}

    return Timing(*typical(score))


def _time_their_folder(videos: Path) -> Timing:
    from benchmarks.peers.vbench_peer import temporal_flickering

    peer = temporal_flickering({})
    with reusing_memory():  # the peer at its best: otherwise it spends up to half its time in page faults
        return Timing(*typical(lambda: {path.stem: peer(path) for path in videos.iterdir()}))


def compare_folders(footage: Sequence[Footage], folder: Path, count: int = 20) -> None:
    """The metric without a network, from a folder of videos to a signed result: all that we add is counted."""
    print_header(f"Temporal flickering on {count} videos", "Input", *_COLUMNS)
    for number, each in enumerate(footage):
        video, videos = each.write(folder / str(number)).with_name("scene.mp4"), folder / f"videos{number}"
        videos.mkdir()
        for copy in range(count):
            shutil.copyfile(video, videos / f"{copy}.mp4")
        print_row(each, *_cells(isolated(_time_our_folder, videos), isolated(_time_their_folder, videos)))
