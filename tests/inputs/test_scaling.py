"""Frames that the decoder scales, against decord's."""

from contextlib import closing

import numpy as np
import pytest
from PIL import Image

from harness.inputs.decoder import Decoder
from harness.inputs.in_memory import VideoInMemory
from harness.inputs.stream import FrameStream
from tests.support.videos import decoded, panning, tagged, write_animation, write_video

SIZE = (96, 96)


def colourful(size):
    noise = np.random.default_rng(0).integers(0, 256, (3, size[1] // 4, size[0] // 4, 3), np.uint8)
    return list(noise.repeat(4, 1).repeat(4, 2))


def second_frame(path, size=SIZE):
    with Decoder() as decoder:
        info, _ = decoder.probe(path)
    with closing(FrameStream(path, info, {0, 1}, {(1, size)})) as stream:
        first, second = stream
    if first.scaler:
        with pytest.raises(KeyError):  # It was not scaled, and Pillow must not step in.
            first.at_size(size)
    return second.at_size(size)


def decords(path):
    decord = pytest.importorskip("decord")
    return decord.VideoReader(str(path), width=SIZE[0], height=SIZE[1], num_threads=1)[1].asnumpy()


def turned(degrees, **flips):
    return lambda stream: stream.set_display_rotation(degrees, **flips)


@pytest.mark.parametrize(
    ("size", "options"),
    [
        ((208, 120), {}),
        ((64, 48), {}),
        ((96, 160), {}),
        (SIZE, {}),
        ((160, 88), {"setup": tagged(1)}),
        ((160, 88), {"setup": tagged(6, color_range=2)}),
        ((160, 88), {"pix_fmt": "yuv444p"}),
        ((160, 88), {"pix_fmt": "yuv420p10le"}),
        *(((160, 88), {"setup": turned(degrees)}) for degrees in (90, 180, -90)),
    ],
)
def test_a_video_gets_decords_pixels(tmp_path, size, options):
    path = write_video(tmp_path / "video.mp4", colourful(size), **options)
    np.testing.assert_array_equal(second_frame(path).pixels, decords(path))


def test_where_the_height_stays_only_the_last_row_differs_from_decords(tmp_path):
    path = write_video(tmp_path / "video.mp4", colourful((160, 96)))
    np.testing.assert_array_equal(second_frame(path).pixels[:-1], decords(path)[:-1])


@pytest.mark.parametrize("degrees", [0, 90, 180, -90])
def test_a_mirrored_video_is_scaled_as_it_is_displayed(tmp_path, degrees):
    path = write_video(
        tmp_path / "video.mp4", colourful((64, 48)), pix_fmt="yuv444p", setup=turned(degrees, hflip=True)
    )
    info, frames = decoded(path)
    np.testing.assert_allclose(second_frame(path, (info.width, info.height)).pixels, frames[1], atol=1)


def test_pillow_scales_animations_and_frames_in_memory(tmp_path):
    path = write_animation(tmp_path / "video.gif", panning(3), 100)
    frames = decoded(path)[1]
    expected = np.array(Image.fromarray(frames[1]).resize(SIZE, Image.Resampling.BILINEAR))
    (held,) = VideoInMemory(frames, 10).frames({1})
    for frame in (second_frame(path), held.at_size(SIZE)):
        assert frame.scaler is None
        np.testing.assert_array_equal(frame.pixels, expected)
