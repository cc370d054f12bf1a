"""Each kind of video that users bring, and the frames or the error that it must give."""

import socket

import av
import numpy as np
import pytest
from PIL import Image

from harness.errors import CaseError
from harness.inputs.decoder import Decoder
from tests.support.command import QUICK, harness, rows_of
from tests.support.videos import (
    decoded,
    error_of,
    flat,
    panning,
    remux,
    tagged,
    write_animation,
    write_exact,
    write_video,
)

FRAMES = panning(8)


@pytest.mark.parametrize(
    ("name", "codec", "pix_fmt", "size"),
    [
        ("a.mp4", "libx264", "yuv420p", (64, 48)),
        ("a.mov", "libx265", "yuv420p", (64, 48)),
        ("a.mkv", "libx265", "yuv420p10le", (64, 48)),
        ("a.webm", "libvpx-vp9", "yuv420p", (63, 47)),
        ("a.mp4", "libsvtav1", "yuv420p", (64, 64)),
        ("a.avi", "mpeg4", "yuv420p", (64, 48)),
        ("a.ts", "libx265", "yuv420p", (64, 48)),
        ("a.m2ts", "libx264", "yuv420p", (64, 48)),
        ("a.mp4", "libx264", "yuv444p", (63, 47)),
        ("a.mkv", "ffv1", "gray", (64, 48)),
    ],
)
def test_containers_and_codecs(tmp_path, name, codec, pix_fmt, size):
    frames = flat(30, 80, 130, 180, 230, size=size)
    info, pixels = decoded(write_video(tmp_path / name, frames, 8, codec, pix_fmt))
    assert (info.width, info.height, info.frame_count, info.fps) == (*size, 5, 8)
    np.testing.assert_allclose(np.array(pixels, int), frames, atol=5)


def test_the_same_pixels_score_the_same_in_any_container(tmp_path):
    folder = tmp_path / "videos"
    for suffix in ("mp4", "mov", "mkv", "avi", "ts"):
        write_exact(folder / f"{suffix}.{suffix}", FRAMES)
    (folder / "frames").mkdir()
    for number, pixels in enumerate(FRAMES, 5):  # 9.png sorts after 10.png as text
        Image.fromarray(pixels).save(folder / "frames" / f"{number}.png")
    for suffix in ("webp", "png"):
        write_animation(folder / f"{suffix}.{suffix}", FRAMES, 125)
    harness("run", folder, *QUICK, "--fps", 8, "-o", tmp_path / "result")
    rows = rows_of(tmp_path / "result")
    assert len(rows) == 8
    assert (
        len({(row["raw"], row["details"]["pixels_sha256"], row["details"]["fps"]) for row in rows.values()})
        == 1
    )


@pytest.mark.parametrize(
    ("name", "codec", "setup"),
    [
        ("a.mp4", "libx264", None),
        ("a.mp4", "libx264", tagged(1)),
        ("a.mp4", "libx264", tagged(1, 2)),
        ("a.webm", "libvpx-vp9", None),
    ],
)
def test_pixels_equal_decords(tmp_path, name, codec, setup):
    decord = pytest.importorskip("decord")
    path = write_video(tmp_path / name, panning(8, (160, 96)), codec=codec, setup=setup)
    np.testing.assert_array_equal(decoded(path)[1], decord.VideoReader(str(path))[:].asnumpy())


@pytest.mark.parametrize(
    ("setup", "red_weight", "blue_weight", "full"),
    [(None, 0.299, 0.114, False), (tagged(1), 0.2126, 0.0722, False), (tagged(1, 2), 0.2126, 0.0722, True)],
    ids=["untagged is BT.601", "BT.709", "full range"],
)
def test_colour_tags_are_honoured(tmp_path, setup, red_weight, blue_weight, full):
    luma, blue, red = 110, 100, 170
    planes = np.concatenate([np.full(32 * 32, luma), np.full(256, blue), np.full(256, red)]).astype(np.uint8)
    with av.open(str(tmp_path / "a.mp4"), "w") as container:
        stream = container.add_stream("libx264", 8, {"qp": "0"}, width=32, height=32)
        (setup or id)(stream)
        container.mux(stream.encode(av.VideoFrame.from_ndarray(planes.reshape(48, 32), "yuv420p")))
        container.mux(stream.encode())
    y, chroma = (luma, 1) if full else ((luma - 16) * 255 / 219, 255 / 224)
    r, b = y + 2 * (1 - red_weight) * (red - 128) * chroma, y + 2 * (1 - blue_weight) * (blue - 128) * chroma
    g = (y - red_weight * r - blue_weight * b) / (1 - red_weight - blue_weight)
    np.testing.assert_allclose(decoded(tmp_path / "a.mp4")[1][0][8, 8], [r, g, b], atol=2.5)


def test_hdr_is_refused(tmp_path):
    assert "HDR (PQ)" in error_of(write_video(tmp_path / "a.mp4", FRAMES, setup=tagged(9, 1, 16)))


@pytest.mark.parametrize("quarters", [1, 2, 3])
def test_the_rotation_flag_is_applied(tmp_path, quarters):
    path = write_exact(
        tmp_path / "a.mp4", FRAMES, setup=lambda stream: stream.set_display_rotation(90 * quarters)
    )
    info, pixels = decoded(path)
    np.testing.assert_array_equal(pixels, np.rot90(FRAMES, quarters, axes=(1, 2)))
    assert (info.height, info.width) == pixels[0].shape[:2]


def test_a_trim_by_stream_copy_gives_the_frames_that_a_player_shows(tmp_path):
    whole = write_exact(tmp_path / "whole.mp4", FRAMES)
    info, pixels = decoded(remux(whole, tmp_path / "trimmed.mp4", shift=3))
    assert (info.frame_count, info.fps) == (5, 8)
    np.testing.assert_array_equal(pixels, FRAMES[3:])


def test_a_header_count_that_is_wrong_or_zero_is_ignored(tmp_path):
    fragmented = write_exact(tmp_path / "a.mp4", FRAMES, muxer={"movflags": "frag_keyframe+empty_moov"})
    avi = write_exact(tmp_path / "a.avi", FRAMES)
    content = bytearray(avi.read_bytes())
    content[content.index(b"strh") + 40] = 99
    avi.write_bytes(content)
    for path, claimed in ((fragmented, 0), (avi, 99)):
        with av.open(str(path)) as container:
            assert container.streams.video[0].frames == claimed
        np.testing.assert_array_equal(decoded(path)[1], FRAMES)


def test_a_variable_rate_is_averaged_and_recorded(tmp_path):
    path = write_exact(tmp_path / "v" / "a.mkv", FRAMES[:5], times=[0, 100, 200, 700, 800])
    assert decoded(path)[0].timestamps == pytest.approx([0, 0.1, 0.2, 0.7, 0.8])
    harness("run", path, *QUICK, "-o", tmp_path / "result")
    details = rows_of(tmp_path / "result")["a"]["details"]
    assert (details["fps"], details["variable_frame_rate"], details["frame_count"]) == (5, True, 5)


def test_millisecond_timestamps_keep_the_declared_rate(tmp_path):
    info, _ = decoded(write_exact(tmp_path / "a.mkv", FRAMES, 30000 / 1001))
    assert (info.fps, info.timestamps) == (pytest.approx(29.97, abs=1e-3), None)


@pytest.mark.parametrize(
    ("name", "codec", "muxer"),
    [
        ("a.mp4", "libx264", None),
        ("a.mp4", "libx264", {"movflags": "faststart"}),
        ("a.mkv", "libx264", None),
        ("a.webm", "libvpx-vp9", None),
        ("a.avi", "mpeg4", None),
        ("a.gif", "gif", None),
    ],
)
def test_a_truncated_file_is_never_scored_on_a_part(tmp_path, name, codec, muxer):
    whole = write_video(
        tmp_path / name, FRAMES, 10, codec, "rgb8" if codec == "gif" else "yuv420p", muxer=muxer
    )
    content, cut = whole.read_bytes(), tmp_path / f"cut{whole.suffix}"
    with av.open(str(whole)) as container:
        between_packets = [
            packet.pos + shift
            for packet in container.demux()
            if packet.size
            for shift in (-8, 0, packet.size)
        ]
    with Decoder() as decoder:
        for length in sorted({*range(0, len(content), len(content) // 60), *between_packets}):
            cut.write_bytes(content[:length])
            try:
                count = decoder.probe(cut, whole=True)[0].frame_count
            except CaseError:
                continue
            assert count == len(FRAMES), f"{length} of {len(content)} bytes"


def test_mpeg_ts_is_read_under_any_name_and_refused_when_cut_inside_a_frame(tmp_path):
    content = write_video(tmp_path / "a.ts", panning(8, (160, 96)), crf="5").read_bytes()
    (path := tmp_path / "a.mp4").write_bytes(content)
    assert decoded(path)[0].frame_count == 8
    for length in (len(content) - 1, len(content) - 100, 8 * 188):
        path.write_bytes(content[:length])
        assert "truncated" in error_of(path) or "damaged" in error_of(path)


def test_files_that_are_not_videos_name_the_cause(tmp_path):
    (tmp_path / "empty.mp4").touch()
    (tmp_path / "page.mp4").write_text("<!DOCTYPE html><title>404</title>")
    with av.open(str(tmp_path / "audio.mp4"), "w") as container:
        stream = container.add_stream("aac", 8000)
        sound = av.AudioFrame.from_ndarray(np.zeros((1, 2048), np.float32), "fltp", "mono")
        sound.sample_rate = 8000
        container.mux([*stream.encode(sound), *stream.encode()])
    assert error_of(tmp_path / "empty.mp4") == "the file is empty"
    assert "web page" in error_of(tmp_path / "page.mp4")
    assert error_of(tmp_path / "audio.mp4") == "it has no video stream"


def test_a_size_that_changes_fails(tmp_path):
    parts = [write_video(tmp_path / f"{side}.h264", panning(3, (side, 48)), bf="0") for side in (64, 80)]
    (tmp_path / "both.h264").write_bytes(b"".join(part.read_bytes() for part in parts))
    with av.open(str(tmp_path / "both.h264")) as old, av.open(str(tmp_path / "a.mkv"), "w") as new:
        stream = new.add_stream_from_template(old.streams[0])
        for number, packet in enumerate(packet for packet in old.demux() if packet.size):
            packet.stream, packet.pts, packet.dts = stream, number * 48000, number * 48000
            new.mux(packet)
    assert "changes from 64x48 to 80x48 at frame 3" in error_of(tmp_path / "a.mkv")


def test_playlists_are_refused_and_nothing_is_opened(tmp_path):
    write_exact(tmp_path / "real.mp4", FRAMES)
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = f"http://127.0.0.1:{server.getsockname()[1]}/a.ts"
        (tmp_path / "list.mp4").write_text(
            f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{address}\n#EXT-X-ENDLIST\n"
        )
        (tmp_path / "concat.mp4").write_text("ffconcat version 1.0\nfile real.mp4\n")
        for name in ("list.mp4", "concat.mp4"):
            assert "playlist or concat script" in error_of(tmp_path / name)
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()
