"""Input past a limit is refused under a 4 GB cap. `make bench` times it."""

import resource

import av
import numpy as np
import pytest

from benchmarks.oversized import OVERSIZED, write_oversized
from tests.support.command import in_process_of_its_own
from tests.support.videos import decoded, error_of, flat, write_animation


@pytest.mark.parametrize("kind", OVERSIZED)
def test_oversized_input_is_refused(tmp_path, kind):
    done = in_process_of_its_own(
        *write_oversized(kind, tmp_path),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (4 << 30, 4 << 30)),
    )
    assert done.returncode in (1, 2) and "Traceback" not in done.stderr
    assert "limit" in done.stderr


def test_repeats_count_towards_the_frame_limit(tmp_path):
    path = write_animation(tmp_path / "a.gif", flat(*range(19)), [20] * 10 + [600_000] * 9)
    assert "limit of 200,000 frames" in error_of(path)


@pytest.mark.parametrize(
    ("size", "is_accepted"),
    [
        ((5970, 5970), True),
        ((8192, 4352), True),
        ((5972, 5972), False),
        ((512, 32), True),
        ((514, 32), False),
        ((32, 514), False),
    ],
)
def test_the_frame_limits_hold_on_both_sides(tmp_path, size, is_accepted):
    with av.open(str(path := tmp_path / "a.mp4"), "w") as container:
        stream = container.add_stream("libx264", 8, {"preset": "ultrafast"}, width=size[0], height=size[1])
        grey = av.VideoFrame.from_ndarray(np.full((size[1] * 3 // 2, size[0]), 128, np.uint8), "yuv420p")
        container.mux([*stream.encode(grey), *stream.encode()])
    if is_accepted:
        assert decoded(path)[1][0].shape == (size[1], size[0], 3)
    else:
        assert f"{size[0]}x{size[1]}" in error_of(path) and "limit" in error_of(path)


def test_the_aspect_limit_holds_for_animations(tmp_path):
    assert "16:1" in error_of(write_animation(tmp_path / "a.gif", flat(0, 9, size=(640, 32)), 100))
