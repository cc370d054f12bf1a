"""Amplitude and coherence on discs whose boxes and tracks are known exactly, with trained SAM 2."""

from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from harness.networks.loaded import Network
from harness.protocol.shipped import load_protocol
from harness.runner.implementations import implementation_of
from harness.sdk.testing import StandIn, measure
from harness.weights.store import obtain
from tests.support.videos import panning

CORRECTED, AS_RELEASED = "vmbench_v1", "vmbench_as_released_v1"
SIZE, FRAMES, FPS, RADIUS = (384, 256), 7, 4, 36  # keyframes 0, 3 and 6
COLOURS = [(230, 30, 30), (30, 60, 230)]


def disc(x, y, speed=0, shown=range(FRAMES)):
    return SimpleNamespace(centre=lambda frame: np.array([x + speed * frame, y]), shown=shown)


class World:
    """Draws the discs, and stands in for the detector, the first SAM and the point tracker."""

    size, side = SIZE, 1024

    def __init__(self, discs, rim):
        self.discs, self.rim, self.pictures = discs, rim, []
        for frame in range(FRAMES):
            picture = panning(1, SIZE)[0] // 3 + 80
            picture[:16, :16] = 30 * frame
            for each, colour in zip(discs, COLOURS, strict=False):
                picture[self.inside(each, frame, np.dstack(np.meshgrid(*map(np.arange, SIZE))))] = colour
            self.pictures.append(picture)

    def inside(self, each, frame, places, rim=0):
        return (np.linalg.norm(places - each.centre(frame), axis=-1) < RADIUS + rim) & (frame in each.shown)

    def input_size(self, width, height):
        return 1200, 800

    def detect(self, picture, noun):
        frame = round(picture[4, 4, 0] / 30)
        centres = [each.centre(frame) for each in self.discs if frame in each.shown]
        boxes = [[*(centre - RADIUS), *(centre + RADIUS), 1] for centre in centres if centre[0] < SIZE[0]]
        return torch.tensor([*boxes, [0, 0, 9, 9, 0.25]], dtype=torch.float32)

    def masks(self, picture, boxes):
        """The ellipse in each box."""
        y, x = np.indices(SIZE[::-1]) * self.side / SIZE[0]
        for left, top, right, bottom in boxes.tolist():
            yield torch.from_numpy(
                np.hypot((2 * x - left - right) / (right - left), (2 * y - top - bottom) / (bottom - top)) < 1
            )

    def encode(self, picture):
        return torch.zeros(1)

    def track(self, features, starts, places, backward):
        tracks = np.tile(np.column_stack([places, np.ones(len(places))]), (FRAMES, 1, 1))
        for each in self.discs:
            start = int(starts[0])
            on_it = self.inside(each, start, places.numpy(), self.rim)
            for frame in range(FRAMES):
                tracks[frame, on_it, :2] += each.centre(frame) - each.centre(start)
                tracks[frame, on_it, 2] = (frame in each.shown) & (tracks[frame, on_it, 0] < SIZE[0])
        return torch.from_numpy(tracks)


@pytest.fixture(scope="module")
def score(small):
    weight = load_protocol(small(CORRECTED)).definition.weights["tracker"]
    tracker = Network(weight, Path(obtain(weight).path), "cpu")

    def score(metric, *discs, protocol=CORRECTED):
        world = World(discs, rim=2 if metric == "temporal_coherence" else 0)  # SAM 2 may be a pixel off
        defined = load_protocol(protocol).metrics[f"vmbench_{metric}"]
        return measure(
            implementation_of(metric, defined).rule,
            world.pictures,
            defined.settings,
            fps=FPS,
            fields={"subject_noun": "ball"},
            networks={name: tracker if name == "tracker" else StandIn(world) for name in defined.networks},
        )

    return score


def excuses(measured):
    return [(event["kind"], event["excuse"]) for event in measured.details["events"]]


def test_moving_objects_keep_their_identities(score):
    measured = score("temporal_coherence", disc(80, 70, 15), disc(250, 180))
    assert (measured.raw, measured.details["present"]) == (1, [[1, 2]] * 3)
    assert "note" not in measured.details


def test_an_object_that_vanishes_among_others_lowers_coherence(score):
    measured = score("temporal_coherence", disc(80, 70), disc(250, 180, shown=range(4)))
    assert (measured.raw, excuses(measured)) == (0.75, [("disappearance", None)])


def test_an_object_that_leaves_by_the_edge_does_not(score):
    measured = score("temporal_coherence", disc(80, 70), disc(230, 180, 35))
    assert (measured.raw, excuses(measured)) == (1, [("disappearance", "it crossed the edge")])


def test_a_lone_subject_that_vanishes_is_not_seen(score):
    assert score("temporal_coherence", disc(80, 70, shown=range(2))).raw == 1


def test_without_a_subject_the_details_say_what_the_scores_mean(score):
    for metric, raw in (("temporal_coherence", 1), ("perceptible_amplitude", 0)):
        measured = score(metric)
        assert measured.raw == raw
        assert "no subject" in measured.details["note"]


def test_only_the_corrected_query_frame_sees_an_object_appear(score):
    discs = disc(80, 70), disc(250, 180, shown=range(3, FRAMES))
    assert score("temporal_coherence", *discs).raw == 0.75
    assert score("temporal_coherence", *discs, protocol=AS_RELEASED).raw == 1


@pytest.mark.parametrize("speed", [0, 5, 20])
def test_amplitude_is_the_subjects_path(score, speed):
    measured = score("perceptible_amplitude", disc(200, 120, speed))
    assert measured.raw == pytest.approx(speed * (FRAMES - 1) / np.hypot(*SIZE), rel=0.05, abs=1e-9)


def test_only_the_corrected_box_lands_on_the_subject(score):
    released = score("perceptible_amplitude", disc(200, 120, 20), protocol=AS_RELEASED)
    assert released.details["subject_motion"] == 0


def test_only_the_corrected_background_leaves_out_every_subject(score, monkeypatch):
    monkeypatch.setattr("harness.signals.masks.box_factors", lambda *_: (1024 / SIZE[0],) * 2)
    discs = disc(80, 70, 10), disc(200, 180, 10)
    corrected, released = (
        score("perceptible_amplitude", *discs, protocol=each).details for each in (CORRECTED, AS_RELEASED)
    )
    assert corrected["subject_motion"] == released["subject_motion"]
    assert released["background_motion"] > 0.01 > 10 * corrected["background_motion"]
