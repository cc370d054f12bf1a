"""The engine computes each signal once, in batches, and frees it after its last reader."""

import weakref
from dataclasses import dataclass

import cv2
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from harness.engine.graph import Workplace
from harness.engine.reader import Assignment
from harness.engine.video import VideoScoring
from harness.metrics.vbench.dynamic_degree import DynamicDegree
from harness.protocol.clips import Clips
from harness.protocol.decision import margin
from harness.protocol.shipped import load_protocol
from harness.sdk import (
    Batch,
    Case,
    CaseError,
    Frames,
    Measurement,
    NetworkSignal,
    OnDemand,
    Rule,
    SequentialSignal,
    VideoInfo,
    make_frame,
)
from harness.sdk.signals import FastestFlow, Flow, PointTracks, Tracking
from harness.sdk.testing import StandIn, measure
from tests.support.videos import flat


class FlowNetwork:
    """Its flow points right, and is as long as the second frame is brighter than the first."""

    def __init__(self):
        self.encoded, self.pairs, self.outputs = 0, 0, []

    def correlation_bytes(self, height, width):
        return 0

    def encode(self, frames):
        self.encoded += len(frames)
        return self._watched(frames[:, :1].clone())

    def flow(self, first, second, first_features, second_features):
        self.pairs += len(first)
        return self._watched(torch.cat([second_features - first_features, 0 * first_features], 1))

    def _watched(self, tensor):
        self.outputs.append(weakref.ref(tensor.untyped_storage()))
        return tensor

    def alive(self):
        return sum(each() is not None for each in self.outputs)


def rule_of(signal, value=float):
    """A rule whose details list what `value` makes of each of the signal's values."""

    class Listing(Rule):
        def prepare(self):
            self.values = []

        def needs(self):
            return {"found": signal}

        def update(self, found):
            self.values.append(value(found))

        def finish(self):
            return Measurement(0, {"values": self.values})

    return Listing


def score(rules, pictures, models=None, slots=None, clips=None, **workplace):
    """By default, a rule's names for the networks are the engine's."""
    networks = {name: StandIn(model) for name, model in (models or {}).items()}
    slots = slots or {name: name for name in networks}
    assignments = {
        name: Assignment(rule, None, Case("", "", {}, {}), {}, slots, clips) for name, rule in rules.items()
    }
    video = VideoInfo(pictures[0].shape[1], pictures[0].shape[0], len(pictures), 2)
    scoring = VideoScoring(assignments, video, Workplace(networks, **workplace))
    return scoring.score(make_frame(*each) for each in enumerate(pictures))


@pytest.mark.parametrize("batch_size", [None, 3])
def test_three_rules_that_read_one_flow_field_cost_one_network_call_for_each_pair(batch_size):
    network = FlowNetwork()
    rules = {
        "mean": rule_of(Flow("flow"), lambda flow: flow[0].mean()),
        "largest": rule_of(Flow("by_another_name"), torch.max),
        "fastest": rule_of(FastestFlow("flow", 0.05)),
    }
    slots = {"flow": "raft", "by_another_name": "raft"}
    outcomes = score(rules, flat(0, 1, 3, 6, 10, 15), {"raft": network}, slots, batch_size=batch_size)
    assert [each.details["values"] for each in outcomes.values()] == [[1, 2, 3, 4, 5]] * 3
    assert (network.pairs, network.encoded) == (5, 6)


def test_a_value_is_freed_after_its_last_reader():
    network, alive = FlowNetwork(), []
    watching = rule_of(Flow("flow"), lambda flow: alive.append(network.alive()))
    score({"a": rule_of(Flow("flow"), torch.max), "b": watching}, flat(*range(40)), {"flow": network})
    assert max(alive) == 3  # one flow field, and the features of its two frames
    assert network.alive() == 0


@dataclass(frozen=True)
class Level(NetworkSignal):
    kept = "for_the_video"
    batch = Batch(cpu=4, cuda=8)

    def compute(self, windows, tools):
        return tools.model([int(frame.pixels.max()) for (frame,) in windows])


class Recorder(list):
    """A network that returns its batch, and keeps a list of them."""

    def __call__(self, batch):
        self.append(batch)
        return batch


def test_equal_pixels_are_computed_once_within_a_video_and_again_in_the_next():
    network, levels = Recorder(), [1, 1, 2, 3, 1, 4, 5, 2, 6]
    for _ in range(2):
        outcomes = score({"a": rule_of(Level("n")), "b": rule_of(Level("n"))}, flat(*levels), {"n": network})
        assert outcomes["b"].details["values"] == levels
    assert network == [[1, 2, 3], [4, 5], [6]] * 2


def test_overlapping_clips_share_their_values():
    network = Recorder()
    outcomes = score({"a": rule_of(Level("n"))}, flat(*range(6)), {"n": network}, clips=Clips(2, None))
    assert [clip["values"] for clip in outcomes["a"].details["clips"]] == [[0, 1, 2, 3], [2, 3, 4, 5]]
    assert network == [[0, 1, 2, 3], [4, 5]]


def test_networks_under_one_name_are_not_confused():
    networks = {"plain": StandIn(Recorder()), "double": StandIn(lambda batch: [2 * each for each in batch])}
    case = Case("", "", {}, {})
    assignments = {name: Assignment(rule_of(Level("n")), None, case, {}, {"n": name}) for name in networks}
    scoring = VideoScoring(assignments, VideoInfo(32, 32, 1, 1), Workplace(networks))
    outcomes = scoring.score([make_frame(0, *flat(7))])
    assert [each.details["values"] for each in outcomes.values()] == [[7], [14]]


def test_a_value_on_demand_is_computed_only_if_it_is_read():
    network, wanted = FlowNetwork(), iter([False, True, False])
    rule = rule_of(OnDemand(Flow("flow")), lambda flow: flow().max() if next(wanted) else None)
    assert score({"a": rule}, flat(0, 1, 3, 6), {"flow": network})["a"].details["values"] == [None, 2, None]
    assert network.pairs == 1


@dataclass(frozen=True)
class RunningSum(SequentialSignal):
    def start(self, tools):
        seen = []
        return lambda frame: seen.extend(tools.model([int(frame.pixels.max())])) or sum(seen)


def test_a_sequential_signal_is_shared_only_by_rules_that_take_the_same_frames():
    class EverySecond(rule_of(RunningSum("n"))):
        def windows(self):
            return [[0], [2]]

    network, every = Recorder(), rule_of(RunningSum("n"))
    outcomes = score({"a": every, "b": every, "c": EverySecond}, flat(1, 1, 1), {"n": network})
    assert [each.details["values"] for each in outcomes.values()] == [[1, 2, 3], [1, 2, 3], [1, 2]]
    assert len(network) == 5


def test_each_clip_is_tracked_on_its_own_features():
    class Tracker:
        size = (32, 32)

        def encode(self, pixels):
            return torch.tensor(float(pixels.max()))

        def track(self, features, starts, places, backward):
            return features[:, None, None].expand(-1, len(places), 3)

    tracks = PointTracks("points", Tracking(2, 1, 4, 0.5, 600), torch.ones(32, 32))
    rule = rule_of(tracks, lambda found: found.places[-1, 0, 0])
    outcomes = score({"a": rule}, flat(*range(8)), {"points": Tracker()}, clips=Clips(2, None))
    assert [clip["values"] for clip in outcomes["a"].details["clips"]] == [[3], [7]]


def test_running_out_of_gpu_memory_halves_the_batch_for_that_video_alone():
    batches = []

    def network(batch):
        batches.append(len(batch))
        if len(batches) == 1:
            raise torch.OutOfMemoryError
        return batch

    for _ in range(2):
        outcomes = score({"a": rule_of(Level("n"))}, flat(*range(8)), {"n": network})
        assert outcomes["a"].details["values"] == list(range(8))
    assert batches == [4, 2, 2, 2, 2, 4, 4]


def raise_(error):
    raise error


@pytest.mark.parametrize(
    "allocate",
    [
        lambda: np.empty(1 << 60, np.uint8),
        lambda: torch.empty(1 << 60, dtype=torch.uint8),
        lambda: cv2.resize(np.zeros((2, 2), np.uint8), (1 << 30, 1 << 30)),
        lambda: raise_(torch.OutOfMemoryError()),
    ],
    ids=["numpy", "torch", "opencv", "gpu"],
)
def test_exhausted_memory_fails_only_the_rule_that_needed_it(allocate):
    rules = {"greedy": rule_of(Level("n")), "modest": rule_of(Frames(), len)}
    outcomes = score(rules, flat(1, 2), {"n": lambda batch: allocate()})
    assert (outcomes["greedy"].status, outcomes["greedy"].details["out_of_resources"]) == ("error", True)
    assert outcomes["modest"].status == "ok"


def test_what_a_video_causes_is_a_row_and_a_bug_is_not():
    def failing(error):
        return {"a": rule_of(Frames(), lambda _: raise_(error)), "b": rule_of(Frames(), len)}

    outcomes = score(failing(CaseError("too dark")), flat(1))
    assert (outcomes["a"].reason, outcomes["b"].status) == ("too dark", "ok")
    assert "too short: 1 frame," in score({"a": rule_of(Frames(2))}, flat(1))["a"].reason
    for clips in (None, Clips(2, "mp4v")):
        with pytest.raises(ZeroDivisionError):
            score(failing(ZeroDivisionError()), flat(1), clips=clips)
    with pytest.raises(RuntimeError, match="tried to end"):
        score(failing(SystemExit(0)), flat(1))


def test_a_rule_cannot_change_the_pixels_that_others_read():
    with pytest.raises(ValueError, match="read-only"):
        score({"a": rule_of(Frames(), lambda frames: frames[0].pixels.fill(0))}, flat(1))


def test_details_become_plain_json_and_cannot_replace_the_videos_facts():
    class Odd(rule_of(Frames(), len)):
        def finish(self):
            values = (np.float32(0.5), np.float64(2), np.int64(3), np.bool_(True), np.eye(1), torch.ones(2))
            return Measurement(torch.tensor(0.25), {"values": values, "by": {np.int64(1): 2}, "width": 1})

    outcome = score({"a": Odd}, flat(1))["a"]
    assert (
        repr([outcome.raw, outcome.details["values"]]) == "[0.25, [0.5, 2.0, 3, True, [[1.0]], [1.0, 1.0]]]"
    )
    assert (outcome.details["by"], outcome.details["width"]) == ({"1": 2}, 32)


def test_a_rules_note_joins_the_videos():
    class Noting(rule_of(Frames(), len)):
        def finish(self):
            return Measurement(1, {"note": "nothing was found"})

    video = VideoInfo(32, 32, 1, 1, transparent=True)
    scoring = VideoScoring({"a": Assignment(Noting, None, Case("", "", {}, {}), {})}, video, Workplace({}))
    note = scoring.score([make_frame(0, *flat(7))])["a"].details["note"]
    assert note == f"{video.details()['note']}; nothing was found"


DYNAMIC = load_protocol("vbench_quality_v1").metrics["vbench_dynamic_degree"].settings


@given(st.lists(st.sampled_from([1, 2, 3, 4, 5]), min_size=1, max_size=20))
def test_dynamic_degree_stops_once_no_value_near_the_threshold_could_change_it(speeds):
    network, threshold = FlowNetwork(), 3
    settings = DYNAMIC | {"min_side": 8, "threshold_pixels": threshold, "threshold_side": 8}
    frames = flat(*np.cumsum([0, *speeds]), size=(8, 8))
    measured = measure(DynamicDegree, frames, settings, fps=8, networks={"flow": StandIn(network)})
    seen, required = measured.details["flow_values"], measured.details["required_pairs"]
    assert measured.raw == (sum(speed > threshold for speed in speeds) >= required)
    assert seen == speeds[: network.pairs]

    def decided(count):
        surely = sum(speed > threshold + margin(threshold) for speed in speeds[:count])
        possibly = (
            sum(speed > threshold - margin(threshold) for speed in speeds[:count]) + len(speeds) - count
        )
        return surely >= required or possibly < required or count == len(speeds)

    assert len(seen) == next(count for count in range(1, len(speeds) + 1) if decided(count))
