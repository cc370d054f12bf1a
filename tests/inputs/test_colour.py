"""Decoded pixels are OpenCV's on x86, with or without FFmpeg's vector code."""

import platform
from contextlib import closing

import av
import cv2
import numpy as np
import pytest
from msgspec.structs import replace

from harness.inputs.decoding import colour, vector_code
from harness.inputs.decoding.container import ContainerReader
from harness.inputs.decoding.vector_code import portable_code
from harness.inputs.stream import FrameStream
from tests.support.videos import decoded, error_of, panning, tagged, write_video

ON_X86 = platform.machine() == "x86_64"
SIZES = [(64, 48), (170, 50), (64, 47), (63, 48), (151, 117)]
FORMATS = ["yuv420p", "yuva420p", "yuv422p", "yuv444p", "gray", "gray10le", "bgr0", "gbrp10le", "rgb48le"]
FORMATS += ["yuv420p10le", "yuv422p10le", "yuv444p10le", "yuva444p10le", "yuv420p12le", "yuv420p16le"]


@pytest.fixture(autouse=True)
def restore_ffmpeg_logging():
    yield
    av.logging.set_level(None)


def write_noise(path, codec, pix_fmt, size, matrix=2, colour_range=0, **options):
    """Every sample is random, so most colours lie outside the range and are clipped."""
    with av.open(str(path), "w") as container:
        stream = container.add_stream(codec, 8, options, width=size[0], height=size[1], pix_fmt=pix_fmt)
        tagged(matrix, colour_range)(stream)
        frame = colour.noise_like(av.VideoFrame(*size, pix_fmt), *size)
        frame.colorspace, frame.color_range = matrix, colour_range
        container.mux([*stream.encode(frame), *stream.encode()])
    return path


def read(path):
    """In this process, where the vector code can be switched off."""
    colour._vector_code_agrees.clear()
    return [frame.pixels() for frame in ContainerReader(path, "standard").frames()]


def check(path, like_opencv=True):
    pixels = read(path)
    if ON_X86 and like_opencv:
        assert all(colour._vector_code_agrees.values()), "x86 must keep FFmpeg's fast conversion"
        np.testing.assert_array_equal(pixels[0], cv2.VideoCapture(str(path)).read()[1][..., ::-1])
    with portable_code():
        np.testing.assert_array_equal(read(path), pixels)


@pytest.mark.parametrize("pix_fmt", FORMATS)
def test_every_format_and_size(tmp_path, pix_fmt):
    for size in SIZES:
        check(write_noise(tmp_path / "a.mkv", "ffv1", pix_fmt, size))


@pytest.mark.parametrize(
    ("codec", "pix_fmt"),
    [("mjpeg", "yuvj420p"), ("mjpeg", "yuvj422p"), *(("rawvideo", each) for each in ("nv12", "yuyv422"))],
)
def test_full_range_and_packed_formats(tmp_path, codec, pix_fmt):
    for size in SIZES:
        check(write_noise(tmp_path / "a.avi", codec, pix_fmt, size))


@pytest.mark.parametrize("pix_fmt", ["yuv420p", "yuv420p10le", "yuv422p10le", "yuv444p"])
@pytest.mark.parametrize("colour_range", [1, 2])
def test_every_matrix_and_range(tmp_path, pix_fmt, colour_range):
    for matrix in (1, 2, 4, 5, 6, 7, 9):
        check(write_noise(tmp_path / "a.mkv", "ffv1", pix_fmt, (160, 96), matrix, colour_range))


@pytest.mark.parametrize("pix_fmt", ["yuv420p", "yuv420p10le", "yuv422p10le"])
def test_chroma_siting_and_interlacing(tmp_path, pix_fmt):
    for setting in (*(f"chromaloc={place}" for place in range(6)), "interlaced=1"):
        check(write_noise(tmp_path / "a.mp4", "libx264", pix_fmt, (80, 52), **{"x264-params": setting}))


@pytest.mark.parametrize(
    ("pix_fmt", "size"), [("yuv440p", (64, 48)), ("yuv411p", (64, 48)), ("yuv420p10le", (8, 6))]
)
def test_rare_formats_are_the_same_on_every_processor(tmp_path, pix_fmt, size):
    check(write_noise(tmp_path / "a.mkv", "ffv1", pix_fmt, size), like_opencv=False)


def test_a_video_with_a_palette(tmp_path):
    levels = np.arange(256, dtype=np.uint8)
    palette = np.stack([np.full(256, 255, np.uint8), levels, levels[::-1], levels // 2], axis=1)  # ARGB
    with av.open(str(path := tmp_path / "a.mov"), "w") as container:
        stream = container.add_stream("png", 8, width=16, height=16, pix_fmt="pal8")
        frame = av.VideoFrame.from_ndarray((levels.reshape(16, 16), palette), "pal8")
        container.mux([*stream.encode(frame), *stream.encode()])
    info, pixels = decoded(path)
    np.testing.assert_array_equal(pixels[0].reshape(256, 3), palette[:, 1:])
    assert not info.transparent


def test_no_width_has_an_edge_of_its_own(tmp_path):
    for width in range(8, 100, 3):
        check(write_noise(tmp_path / "a.mkv", "ffv1", "yuv420p", (width, 8)))
        check(write_noise(tmp_path / "a.mkv", "ffv1", "yuv420p10le", (width + 16, 16 + width % 7)))


@pytest.mark.parametrize(
    ("codec", "pix_fmt"),
    [("mpeg4", "yuv420p"), ("mpeg2video", "yuv420p"), ("mjpeg", "yuvj420p"), ("prores_ks", "yuv422p10le")],
)
def test_older_codecs_decode_alike_on_other_processors(tmp_path, monkeypatch, codec, pix_fmt):
    path = write_video(tmp_path / "a.mkv", panning(6, step=3), 25, codec, pix_fmt)
    check(path)
    pixels = read(path)
    monkeypatch.setattr(vector_code, "_IS_X86", False)
    np.testing.assert_array_equal(read(path), pixels)


def test_ordinary_video_follows_the_stated_integers(tmp_path):
    path = write_noise(tmp_path / "a.mkv", "ffv1", "yuv420p", (64, 48))
    with av.open(str(path)) as container:
        planes = next(container.decode()).to_ndarray().astype(int)
    y = (8 * planes[:48] - 128) * 9539 >> 16
    u, v = (8 * planes[48:].reshape(2, 24, 32) - 1024).repeat(2, 1).repeat(2, 2)
    rgb = [y + (13075 * v >> 16), y + (-3209 * u >> 16) + (-6660 * v >> 16), y + (16525 * u >> 16)]
    np.testing.assert_array_equal(decoded(path)[1][0], np.dstack(rgb).clip(0, 255))


def test_the_portable_converter_is_ffmpegs_plain_code_and_leaves_no_trace(tmp_path):
    path = write_video(tmp_path / "a.mp4", panning(2))
    info, standard = decoded(path)
    with closing(FrameStream(path, replace(info, converter="portable"), range(2))) as stream:
        portable = [frame.pixels for frame in stream]
    with portable_code(), av.open(str(path)) as container:
        np.testing.assert_array_equal(
            portable, [each.to_ndarray(format="rgb24") for each in container.decode()]
        )
    assert 0 < np.abs(np.array(portable, int) - standard).max() <= 3
    np.testing.assert_array_equal(decoded(path)[1], standard)


def test_a_matrix_that_ffmpeg_cannot_convert_is_named(tmp_path):
    path = write_video(tmp_path / "a.mp4", panning(2), setup=tagged(8))
    assert "(yuv420p, matrix 8) cannot be converted" in error_of(path)
