"""Damage inside a stream, and sound streams that a careless check would take for damaged."""

import re

import av
import numpy as np
import pytest

from tests.support.videos import decoded, error_of, packets_of, panning, remux, write_video

FRAMES = panning(12, (128, 128))


def second_keyframe(path):
    with av.open(str(path)) as container:
        return [number for number, packet in enumerate(container.demux()) if packet.is_keyframe][1]


def as_filler(packet):
    """The H.264 packet with its last slice marked as filler."""
    last = 0
    while (following := last + 4 + int.from_bytes(packet[last : last + 4])) < len(packet):
        last = following
    return packet[: last + 4] + bytes([12]) + packet[last + 5 :]


@pytest.mark.parametrize("number", [0, 5, 11])
def test_a_missing_slice_fails_the_case(tmp_path, number):
    path = write_video(tmp_path / "a.mp4", FRAMES, slices="4")
    packet = packets_of(path)[number]
    path.write_bytes(path.read_bytes().replace(packet, as_filler(packet)))
    assert "damaged" in error_of(path)


def test_a_frame_that_the_decoder_skips_fails_the_case(tmp_path):
    path = write_video(tmp_path / "a.mp4", FRAMES, codec="libx265", bf="0")
    packet = packets_of(path)[-1]
    unknown_type = bytes([22 << 1])
    path.write_bytes(path.read_bytes().replace(packet, packet[:4] + unknown_type + packet[5:]))
    assert error_of(path) == "it is damaged: 1 of its 12 frames cannot be decoded"


def test_a_lost_first_keyframe_is_not_taken_for_a_trim(tmp_path):
    path = write_video(tmp_path / "a.mp4", FRAMES, g="6")
    packet = packets_of(path)[0]
    path.write_bytes(path.read_bytes().replace(packet, as_filler(packet)))
    assert "damaged" in error_of(path)


@pytest.mark.parametrize(("codec", "option"), [("libx264", "x264-params"), ("libx265", "x265-params")])
def test_a_cut_at_an_open_group_loses_only_its_leading_frames(tmp_path, codec, option):
    settings = {option: "open-gop=1:keyint=6:min-keyint=6:scenecut=0:bframes=3:b-adapt=0"}
    whole = write_video(tmp_path / "whole.mkv", FRAMES, codec=codec, **settings)
    assert second_keyframe(whole) < 6
    _, pixels = decoded(remux(whole, tmp_path / "cut.mkv", second_keyframe(whole)))
    np.testing.assert_array_equal(pixels, decoded(whole)[1][6:])


@pytest.mark.parametrize("seed", range(4))
def test_a_cut_that_refers_to_absent_frames_is_not_damaged(tmp_path, seed):
    settings = {"x264-params": f"open-gop=1:keyint={7 + 2 * seed}:scenecut=0:b-adapt=0"}
    whole = write_video(tmp_path / "whole.mkv", panning(40, seed=seed), **settings)
    _, pixels = decoded(remux(whole, tmp_path / "cut.mkv", second_keyframe(whole)))
    np.testing.assert_array_equal(pixels, decoded(whole)[1][7 + 2 * seed :])


def test_no_frame_is_dropped_when_the_reordering_depth_is_not_declared(tmp_path):
    whole = write_video(tmp_path / "whole.mp4", FRAMES, **{"x264-params": "bframes=3:b-adapt=0"})
    path = remux(whole, tmp_path / "a.mp4", timed=False)
    content = path.read_bytes()
    start = content.index(b"avcC") + 12
    header = content[start : start + content[start - 1]]
    bits = f"{int.from_bytes(header):0{8 * len(header)}b}"
    # Its last fields become a cleared bitstream_restriction_flag and the stop bit.
    bits, count = re.subn(
        "1111(0001...){2}01100101(?=10*$).*", lambda old: "01".ljust(len(old[0]), "0"), bits
    )
    assert count == 1
    path.write_bytes(content.replace(header, int(bits, 2).to_bytes(len(header))))
    np.testing.assert_array_equal(decoded(path)[1], decoded(whole)[1])
