"""What the engine does beside a GPU, on the pretend device."""

import threading
from dataclasses import dataclass
from functools import partial

import numpy as np
import pytest
import torch

from benchmarks.pretend_cuda import CUDA, pretend_cuda
from harness.engine import graph
from harness.engine.graph import Graph, Workplace
from harness.errors import UnavailableError
from harness.inputs.clips import RoundTrip
from harness.protocol.clips import Clips
from harness.sdk import Batch, Frames, NetworkSignal, SequentialSignal, Signal, make_frame
from harness.sdk.signals import Embedding, Flow, FrameQuality, Preprocessing, Resized, on_device
from tests.engine.test_signals import Level, Recorder, raise_, rule_of, score
from tests.support.videos import flat

score_on_gpu = partial(score, device="cuda:0")


@pytest.fixture
def device():
    with pretend_cuda() as device:
        yield device


def test_the_pretend_device_refuses_what_cuda_refuses_and_counts_its_waits(device):
    there = torch.ones(2, 2, 3, dtype=torch.uint8).to(CUDA)
    with pytest.raises(RuntimeError, match="same device"):
        there + torch.ones(3)
    with pytest.raises(TypeError, match="numpy"):
        there.numpy()
    assert (there.sum().item(), there[there > 0].tolist()) == (12, [1] * 12)
    assert (device.tally.pictures, device.tally.waits.total()) == (1, 4)


@dataclass(frozen=True)
class Brightest(NetworkSignal):
    batch = Batch(cpu=1, cuda=3)

    def compute(self, windows, tools):
        return [each.max() for each in on_device([frame for (frame,) in windows], tools)]


@pytest.mark.parametrize("clips", [None, Clips(2, None)])
def test_a_frame_is_uploaded_once_for_all_signals_and_clips_and_when_it_comes_again(device, clips):
    rules = {name: rule_of(Brightest(name), lambda value: value) for name in "ab"}
    score_on_gpu(rules, flat(1, 2, 3, 4, 5, 6, 7, 1, 2), {"a": None, "b": None}, clips=clips)
    assert device.tally.pictures == 7


@dataclass(frozen=True)
class BothSizes(Signal):
    def compute(self, windows, tools):
        frames = [frame for (frame,) in windows]
        return zip(on_device(frames, tools), on_device(frames, tools, Resized((9, 5))), strict=True)


def test_a_bilinear_resize_needs_no_upload_of_its_own(device):
    pictures = list(np.random.default_rng(0).integers(256, size=(3, 12, 16, 3), dtype=np.uint8))
    rules = {"a": rule_of(BothSizes(), lambda both: both[1])}
    assert score_on_gpu(rules, pictures) == score(rules, pictures)
    assert device.tally.pictures == 3


def test_uploaded_frames_do_not_pile_up(device, monkeypatch):
    monkeypatch.setattr(graph, "_KEPT_FRAME_BYTES", 2 * flat(0)[0].nbytes)
    score_on_gpu({"a": rule_of(Brightest("n"))}, flat(1, 2, 3, 4, 5, 6, 7, 8, 9, 1), {"n": None})
    assert device.tally.pictures == 10


def test_batches_are_sized_by_the_networks_input():
    def sizes(width, height):
        window = (
            make_frame(0, np.zeros((1, 1, 3), np.uint8))._replace(pixels=np.empty((height, width, 3), "u1")),
        )
        rules = Preprocessing(224, "bicubic", None, (0, 0, 0), (1, 1, 1))
        signals = Embedding("n", rules), FrameQuality("n", (512, 288)), Flow("n", 0.5), Flow("n")
        return [Graph(Workplace({}, "cuda:0")).batch_size(each, window) for each in signals]

    assert sizes(832, 480) == [64, 32, 16, 16]
    assert sizes(1920, 1080) == [64, 32, 12, 3]
    assert sizes(3840, 2160) == [21, 21, 3, 1]  # No more than 512 MiB of frames wait for one batch.


@dataclass(frozen=True)
class Thread(Signal):
    def compute(self, windows, tools):
        return tools.on_threads(lambda _: threading.current_thread() is threading.main_thread(), windows)


@pytest.mark.parametrize(("on", "by_the_caller"), [("cpu", True), ("cuda:0", False)])
def test_host_work_leaves_the_calling_thread_only_beside_a_gpu(on, by_the_caller):
    outcomes = score({"a": rule_of(Thread(), bool)}, flat(1, 2), device=on)
    assert outcomes["a"].details["values"] == [by_the_caller] * 2


@dataclass(frozen=True)
class BatchSize(Signal):
    def compute(self, windows, tools):
        return [len(windows)] * len(windows)


@pytest.mark.parametrize(("on", "sizes"), [("cpu", [1] * 10), ("cuda:0", [8] * 8 + [2] * 2)])
def test_host_work_comes_in_batches_only_beside_a_gpu(on, sizes):
    assert (
        score({"a": rule_of(BatchSize(), int)}, flat(*range(10)), device=on)["a"].details["values"] == sizes
    )


@pytest.mark.parametrize(("ahead", "across", "trips"), [(0, 0, 3), (2, 0.5, 4), (128, 0, 3)])
def test_clips_are_re_encoded_on_threads_to_the_same_pixels(ahead, across, trips, monkeypatch):
    clips = Clips(2, "mp4v", across_share=across)
    pictures = list(np.random.default_rng(0).integers(256, size=(11, 32, 48, 3), dtype=np.uint8))
    rules = {"a": rule_of(Frames(), lambda frames: frames[0].digest.hex())}
    expected, threads, add = score(rules, pictures, clips=clips), set(), RoundTrip.add
    monkeypatch.setattr(RoundTrip, "add", lambda *all_: threads.add(threading.current_thread()) or add(*all_))
    monkeypatch.setattr("harness.inputs.clips.frames_ahead", lambda _: ahead)
    assert score_on_gpu(rules, pictures, clips=clips) == expected
    assert len(threads) == trips
    assert not any(each.is_alive() for each in threads)


def test_a_failure_on_a_clips_thread_reaches_the_caller(monkeypatch):
    monkeypatch.setattr(RoundTrip, "add", lambda *_: raise_(UnavailableError("the disk is full")))
    with pytest.raises(UnavailableError, match="disk is full"):
        score_on_gpu({"a": rule_of(Frames(), len)}, flat(1, 2, 3), clips=Clips(2, "mp4v"))


@dataclass(frozen=True)
class Fragile(SequentialSignal):
    """A running sum of the levels, whose steps call the network `step` first."""

    ahead = Level("n")

    def start(self, tools):
        seen = []
        return lambda frame, level: tools.model(level) or seen.append(level) or sum(seen)


@dataclass(frozen=True)
class Resumable(Fragile):
    resumable = True


@pytest.mark.parametrize(
    ("signal", "failures", "ok"), [(Resumable, 1, True), (Resumable, 9, False), (Fragile, 1, False)]
)
def test_a_step_that_ran_out_of_memory_is_repeated_only_if_its_state_is_intact(signal, failures, ok):
    errors, encoder = [torch.OutOfMemoryError] * failures, Recorder()
    models = {"n": encoder, "step": lambda level: level == 3 and errors and raise_(errors.pop()())}
    outcome = score_on_gpu({"a": rule_of(signal("step"))}, flat(*range(1, 7)), models)["a"]
    assert encoder[0] == [1, 2, 3, 4, 5, 6]
    assert outcome.details.get("values") == ([1, 3, 6, 10, 15, 21] if ok else None)
    assert outcome.details.get("out_of_resources", False) is not ok
