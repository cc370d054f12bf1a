"""`doctor --published`, with a stand-in for the clip that is served from loopback."""

from dataclasses import replace

import msgspec
import pytest
import yaml

from harness.files import sha256_file
from harness.formats import published_clip
from harness.protocol.definition import Source
from tests.formats.publishing import flickering, portable_frames, write_noise
from tests.support.command import FLICKERING, harness, printed
from tests.weights.server import Server, serving

IMAGING = "vbench_imaging_quality"


@pytest.fixture
def server(become, monkeypatch):
    become("newcomer")
    monkeypatch.delenv("HF_HUB_OFFLINE", raising=False)
    with serving(Server()) as running:
        yield running


@pytest.fixture
def video(tmp_path):
    return write_noise(tmp_path / "any name.mp4")


@pytest.fixture
def publish(server, video, tmp_path, monkeypatch):
    """It publishes the video with its flickering on ARM. The server lacks the weight for imaging quality."""
    harness("protocol", "new", "local", "--from", "vbench_quality_v1", "-o", tmp_path / "local")
    path = tmp_path / "local" / "protocol.yaml"
    definition = yaml.safe_load(path.read_text())
    source = {"file": "musiq.pth", "url": f"{server.address}/musiq.pth"}
    definition["weights"]["quality"] |= {"source": source, "sha256": "ab" * 32}
    path.write_text(yaml.safe_dump(definition))
    file = msgspec.structs.replace(
        published_clip.LTX2.file,
        source=Source("clip.mp4", url=f"{server.address}/clip.mp4"),
        sha256=sha256_file(video),
        size=video.stat().st_size,
    )

    def publish(error=0.0):
        server.files["/clip.mp4"] = video.read_bytes()
        scores = {FLICKERING: flickering(portable_frames(video)) + error, IMAGING: 0.5, "vbench_color": 1.0}
        clip = replace(published_clip.LTX2, file=file, protocols=(str(path.parent),), scores=scores)
        monkeypatch.setattr(published_clip, "LTX2", clip)

    return publish


def statuses(*more, code=0):
    return {each["subject"]: each["status"] for each in printed("doctor", "--published", *more, code=code)}


def test_it_scores_what_it_can_and_says_what_it_could_not(publish):
    publish()
    assert statuses() == {"clip": "ok", FLICKERING: "ok", IMAGING: "absent", "vbench_color": "absent"}
    text = harness("doctor", "--published").stdout
    assert "portable colour converter" in text
    assert "harness weights import musiq.pth" in text
    assert "1 agree, 0 differ, 2 not scored" in text


def test_a_score_beyond_its_tolerance_fails(publish):
    publish(error=2e-6)
    assert statuses("--metric", FLICKERING, code=5) == {"clip": "ok", FLICKERING: "failed"}


def test_another_clip_is_refused_and_the_right_one_can_be_imported(publish, server, video):
    publish()
    server.otherwise = "wrong bytes"
    assert "harness weights import clip.mp4" in harness("doctor", "--published", code=5).output
    harness("weights", "import", video)
    assert statuses("--metric", FLICKERING)[FLICKERING] == "ok"


def test_a_metric_without_a_published_value_is_refused(publish, server):
    publish()
    assert FLICKERING in harness("doctor", "--published", "--metric", "vbench_scene", code=2).output
    assert not server.requests
