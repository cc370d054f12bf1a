"""The CUDA check reaches SAM 2's memory attention, and notices a fault in it."""

from benchmarks import tracker_check
from benchmarks.pretend_cuda import pretend_cuda
from harness.networks.sam2 import recall


def test_a_fault_on_the_device_alone_is_noticed(tmp_path, monkeypatch):
    def error():
        return tracker_check.memory_attention_errors("cuda:0", pretend_cuda, tmp_path)["float32"]

    monkeypatch.setattr(tracker_check, "_SIDE", 128)
    monkeypatch.setattr(tracker_check, "_FRAMES", 2)
    monkeypatch.delitem(tracker_check.BOUNDS, "bfloat16")
    assert error() <= tracker_check.BOUNDS["float32"]
    rotate = recall.rotate
    monkeypatch.setattr(recall, "rotate", lambda x, turns: x if x.is_cuda else rotate(x, turns))
    assert error() > tracker_check.BOUNDS["float32"]
