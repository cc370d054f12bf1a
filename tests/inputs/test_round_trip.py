"""A clip's lossy round trip: its pixels, and whose fault a failed write is."""

import platform
import resource
import shutil
from contextlib import contextmanager

import cv2
import numpy as np
import pytest

from harness.errors import CaseError, UnavailableError
from harness.inputs.clips import RoundTrip
from harness.inputs.decoding import colour
from harness.inputs.decoding.vector_code import portable_code
from harness.inputs.frames import VideoInfo, make_frame
from tests.support.videos import panning


def written(path, size=(64, 48), fps=8, count=6):
    trip = RoundTrip(path, "mp4v", VideoInfo(*size, count, fps))
    for number, pixels in enumerate(panning(count, size, step=3)):
        trip.add(make_frame(number, pixels))
    return trip


@contextmanager
def files_limited_to(size):
    """A write past this size fails, as on a full disk. Python ignores the signal that comes with it."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


@pytest.mark.skipif(platform.machine() != "x86_64", reason="OpenCV reads other pixels elsewhere")
@pytest.mark.parametrize("size", [(64, 48), (151, 117), (2, 2)])
@pytest.mark.parametrize(("fps", "count"), [(8, 16), (30000 / 1001, 14), (11.881, 5), (0.4, 1), (1000, 3)])
def test_a_clip_comes_back_as_opencv_reads_it(tmp_path, size, fps, count):
    info, frames = written(tmp_path / "a.mp4", size, fps, count).read()
    capture = cv2.VideoCapture(str(shutil.copy(tmp_path / "a.mp4", tmp_path / "b.mp4")))
    expected = [capture.read()[1][..., ::-1] for _ in range(count)]
    assert (info.height, info.width, info.fps) == (*expected[0].shape[:2], capture.get(cv2.CAP_PROP_FPS))
    np.testing.assert_array_equal([frame.pixels for frame in frames], expected)


def test_reading_needs_no_vector_code(tmp_path, monkeypatch):
    expected = [frame.digest for frame in written(tmp_path / "a.mp4").read()[1]]
    monkeypatch.setattr(colour, "_vector_code_agrees", {})
    with portable_code():
        assert [frame.digest for frame in written(tmp_path / "a.mp4").read()[1]] == expected


def test_a_clip_that_does_not_fit_is_the_machines_fault(tmp_path):
    written(tmp_path / "whole.mp4").read()
    size = (tmp_path / "whole.mp4").stat().st_size
    for room in (0, 20, 44, size // 2, size - 400, size - 1):
        with pytest.raises(UnavailableError, match="TMPDIR"), files_limited_to(room):
            written(tmp_path / "a.mp4").read()


def test_a_folder_that_cannot_be_written_is_the_machines_fault(tmp_path):
    with pytest.raises(UnavailableError, match="No such file"):
        written(tmp_path / "gone" / "a.mp4")


def test_a_size_that_the_codec_refuses_is_the_videos_fault(tmp_path):
    with pytest.raises(CaseError, match="cannot write mp4v at 8192x512"):
        RoundTrip(tmp_path / "a.mp4", "mp4v", VideoInfo(8192, 512, 2, 8))
