"""Who is to blame when the decoder fails: the video, this machine, or a bug."""

import os
import random
import signal
import sys
import threading

import pytest

from harness import processes
from harness.errors import CaseError, OutOfResourcesError
from harness.inputs import decoder as decoder_module
from harness.inputs import limits
from harness.inputs.decoder import Decoder, DecoderBugError
from harness.inputs.images import open_image
from tests.support.command import QUICK, harness
from tests.support.videos import panning, write_animation, write_exact, write_video

FRAMES = panning(4)


@pytest.fixture
def sabotage(monkeypatch):
    """New decoder processes run the given statement where they would check a frame's size."""

    def install(statement):
        code = (
            "from harness.inputs.decoding import __main__, container, pictures\n"
            f"def fail(*_): {statement}\n"
            "container.check_same_size = pictures.check_same_size = fail\n"
            "__main__.main()"
        )
        monkeypatch.setattr(processes, "python_command", lambda _: [sys.executable, "-c", code])

    monkeypatch.setattr(decoder_module, "_spare", [])
    monkeypatch.setattr(decoder_module, "_SPARES", 0)
    return install


@pytest.mark.parametrize(
    ("fault", "cause", "kind"),
    [
        (signal.SIGSTOP, "hung", OutOfResourcesError),
        (signal.SIGKILL, "was killed", OutOfResourcesError),
        (signal.SIGSEGV, "crashed", CaseError),
    ],
)
def test_a_decoder_that_hangs_or_dies_costs_one_case(tmp_path, monkeypatch, fault, cause, kind):
    path = write_exact(tmp_path / "a.mp4", FRAMES)
    with Decoder() as decoder:
        decoder.probe(path)
        child = decoder._child[0]
        os.kill(child.pid, signal.SIGSTOP)
        if fault != signal.SIGSTOP:
            threading.Timer(
                0.1, lambda: [child.send_signal(each) for each in (fault, signal.SIGCONT)]
            ).start()
        with monkeypatch.context() as patch, pytest.raises(CaseError, match=cause) as caught:
            patch.setattr(limits, "DECODER_SILENCE_SECONDS", 0.3 if cause == "hung" else 60)
            decoder.probe(path)
        assert caught.type is kind
        assert decoder.probe(path)[0].frame_count == len(FRAMES)


def test_lack_of_memory_is_the_machines_fault(tmp_path, sabotage):
    sabotage("bytearray(1 << 60)")
    with Decoder() as decoder:
        for path in (
            write_exact(tmp_path / "a.mp4", FRAMES),
            write_animation(tmp_path / "a.gif", FRAMES, 100),
        ):
            with pytest.raises(OutOfResourcesError, match="memory"):
                decoder.probe(path)


@pytest.mark.parametrize("name", ["a.mp4", "a.gif"])
def test_a_bug_stops_the_run_with_its_traceback(tmp_path, sabotage, name):
    write_video(tmp_path / name, FRAMES, 10, *(("gif", "rgb8") if name == "a.gif" else ()))
    sabotage("[][0]")
    with pytest.raises(DecoderBugError, match=r"(?s)in fail.*IndexError"):
        harness("run", tmp_path / name, *QUICK, "-o", tmp_path / "result")
    assert not (tmp_path / "result" / "scores.jsonl").exists()


def test_a_process_that_cannot_start_is_no_fault_of_the_video(tmp_path, sabotage):
    sabotage("not Python at all")
    with Decoder() as decoder, pytest.raises(DecoderBugError, match="exit code 1"):
        decoder.probe(write_exact(tmp_path / "a.mp4", FRAMES))


def test_a_bug_beside_an_open_picture_is_not_called_damage(tmp_path):
    with (
        pytest.raises(ValueError, match="invalid literal"),
        open_image(write_animation(tmp_path / "a.png", FRAMES, 1)),
    ):
        int("a bug")


def test_damage_is_never_taken_for_a_bug(tmp_path):
    generator = random.Random(0)
    paths = [
        write_animation(tmp_path / f"a.{kind}", panning(3, (16, 16)), 100) for kind in ("gif", "webp", "png")
    ]
    paths += [write_video(tmp_path / f"a.{kind}", FRAMES) for kind in ("mp4", "mkv", "avi", "ts")]
    paths.append(write_video(tmp_path / "a.webm", FRAMES, 8, "libvpx-vp9", "yuva420p"))
    with Decoder() as decoder:
        for path in paths:
            whole, refused = path.read_bytes(), 0
            for _ in range(25):
                content = bytearray(whole)
                for _ in range(3):
                    content[generator.randrange(len(content))] = generator.randrange(256)
                path.write_bytes(content)
                try:
                    decoder.probe(path, whole=True)
                except CaseError:
                    refused += 1
            assert refused, path.name
