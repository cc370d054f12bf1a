"""Each metric and each whole protocol beside its peer. Both sides load their networks before the clock starts."""

import math
import shutil
import sys
import tempfile
from collections import ChainMap
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import harness
from benchmarks.footage import Footage
from benchmarks.measuring import Cost, isolated, measured, typical
from benchmarks.tables import Table, gigabytes
from harness.engine.allocator import reusing_memory
from harness.protocol.folder import Protocol
from harness.protocol.shipped import load_protocol
from harness.runner.plan import make_plan, select_metrics
from harness.runner.scoring import make_setup
from harness.runner.validation import check_cases, inspect_videos, problems_of

WHOLE = "whole"
_FLICKERING = "vbench_temporal_flickering"
COLUMNS = ("Ours (s)", "Peer (s)", "Ratio", "Ours (GB)", "Peer (GB)", "Largest difference")


class Timing(NamedTuple):
    raw: dict[str, float | None]  # None where a metric does not apply
    cost: Cost


Timings = dict[tuple[Path, str], Timing]  # by cases file and row
Rows = Mapping[Path, Sequence[str]]  # for each cases file, the metrics to time, or `WHOLE`
Side = Callable[[Path, Rows, str], Timings]


def time_ours(protocol: Path, rows: Rows, device: str) -> Timings:
    """Validation and decoding are included, and the score cache is not used."""
    from harness.runner.jobs import JobScorer

    def score(cases: Path, row: str) -> dict[str, float]:
        plan = make_plan(cases.parent, metrics[row], cases)
        (state,) = check_cases(plan)
        inspect_videos(plan, [state])
        state.outcomes |= scorer.score(state.job) if state.job else {}
        if problems := problems_of([state]):
            raise RuntimeError(f"{cases}: {problems}")
        return {name: outcome.raw for name, outcome in state.outcomes.items()}

    metrics = {row: select_metrics([protocol], [] if row == WHOLE else [row]) for row in _names(rows)}
    selected = {name: each for some in metrics.values() for name, each in some.items()}
    first = next(iter(rows))
    plan = make_plan(first.parent, selected, first)
    (state,) = check_cases(plan)
    setup = make_setup(plan, state.pending(plan))
    scorer, loading = measured(lambda: JobScorer(setup, device))
    with scorer:
        return _time_rows(rows, score, loading, device)


def time_peer(protocol: Path, rows: Rows, device: str) -> Timings:
    from benchmarks.peers.by_metric import peers_of

    sys.stdout = sys.stderr  # the peers print as they load; this process is theirs alone
    owners = select_metrics([protocol], _names(rows))
    by_protocol = {each: [name for name in _names(rows) if owners[name] is each] for each in owners.values()}
    peers, loading = measured(
        lambda: dict(ChainMap(*(peers_of(each, names, device) for each, names in by_protocol.items())))
    )
    in_their_order = {cases: [name for name in peers if name in names] for cases, names in rows.items()}
    return _time_rows(in_their_order, lambda cases, name: {name: peers[name](cases)}, loading, device)


def _names(rows: Rows) -> list[str]:
    return list(dict.fromkeys(name for names in rows.values() for name in names))


def _time_rows(
    rows: Rows, score: Callable[[Path, str], dict[str, float]], loading: Cost, device: str
) -> Timings:
    timings = {}
    for cases, names in rows.items():
        for name in names:
            if device != "cpu":  # A first run also pays for loading CUDA's kernels.
                score(cases, name)
            raw, (seconds, peak) = typical(partial(score, cases, name))
            timings[cases, name] = Timing(raw, Cost(seconds, max(peak, loading.peak_bytes)))
    return timings


def row_by_row(side: Side, protocol: Path, rows: Rows, device: str) -> Timings:
    """Each row has a process that loads only its own networks, so that the peak memory is that row's."""
    timings: Timings = {}
    for name in _names(rows):
        timings |= isolated(side, protocol, {cases: [name] for cases in rows if name in rows[cases]}, device)
    return timings


def _peers_row(theirs: Timings, protocol: Protocol, cases: Path, row: str) -> Timing:
    names = list(protocol.metrics) if row == WHOLE else filter(None, (row, protocol.metrics[row].needs))
    return summed([theirs[cases, name] for name in names])


def summed(parts: Sequence[Timing]) -> Timing:
    """For metrics that run one after another and share nothing: times add up, and the highest peak counts."""
    seconds, peaks = zip(*(part.cost for part in parts), strict=True)
    return Timing(
        {name: raw for part in parts for name, raw in part.raw.items()}, Cost(sum(seconds), max(peaks))
    )


def metric_table() -> Table:
    return Table("Input", "Metric", *COLUMNS)


def compare(protocol: Path, footage: Sequence[Footage], folder: Path, device: str, table: Table) -> Table:
    """Add the protocol's rows. On still video only dynamic degree does other work, so no other is timed alone."""
    loaded = load_protocol(protocol)
    metrics = list(loaded.metrics)
    inputs = {each.write(folder / str(number)): each for number, each in enumerate(footage)}
    whole = [WHOLE] if len(metrics) > 1 else []
    rows = {
        cases: [name for name in metrics if each.moving or not whole or name.endswith("dynamic_degree")]
        + whole
        for cases, each in inputs.items()
    }
    # VMBench's peer is one object that holds every network, so only the whole has a comparable peak.
    # On a GPU, starting a process for each row would take longer than all the rows.
    together = "vmbench_total" in loaded.definition.totals or device != "cpu"
    run = isolated if together else row_by_row
    ours, theirs = (
        run(time_ours, protocol, rows, device),
        run(time_peer, protocol, dict.fromkeys(rows, metrics), device),
    )
    for cases, names in rows.items():
        for name in names:
            figures = cells(
                ours[cases, name],
                _peers_row(theirs, loaded, cases, name),
                name == WHOLE or not (together and whole),
            )
            table.add(inputs[cases], f"**{name}**" if name == WHOLE else name, *figures)
    return table


def cells(our: Timing, their: Timing, with_memory: bool = True) -> list[str]:
    return [
        *(f"{side.cost.seconds:.{2 if side.cost.seconds < 1000 else 0}f}" for side in (our, their)),
        f"{their.cost.seconds / our.cost.seconds:.2f}",
        *(gigabytes(side.cost.peak_bytes) if with_memory else "" for side in (our, their)),
        f"{max(difference(our.raw[name], raw) for name, raw in their.raw.items()):.0e}",
    ]


def difference(ours: float | None, theirs: float | None) -> float:
    """It is infinite where a metric applies on one side only."""
    if ours is None or theirs is None:
        return 0 if ours is theirs else math.inf
    return abs(ours - theirs)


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


def compare_folders(footage: Sequence[Footage], folder: Path, count: int = 20) -> Table:
    """The metric without a network, from a folder of videos to a signed result: all that we add is counted."""
    table = Table("Input", *COLUMNS)
    for number, each in enumerate(footage):
        video, videos = each.write(folder / str(number)).with_name("scene.mp4"), folder / f"videos{number}"
        videos.mkdir()
        for copy in range(count):
            shutil.copyfile(video, videos / f"{copy}.mp4")
        table.add(each, *cells(isolated(_time_our_folder, videos), isolated(_time_their_folder, videos)))
    return table
