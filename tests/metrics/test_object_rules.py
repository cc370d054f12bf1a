"""VBench's four GRiT dimensions, on a detector whose findings are scripted."""

from itertools import combinations

import cv2
import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torchvision.transforms import Resize

from harness.errors import CaseError, NotApplicableError
from harness.metrics.vbench.spatial_relationship import pair_score
from harness.networks.grit import Found
from harness.sdk.signals import Box
from harness.sdk.testing import StandIn
from tests.support.grit import measured
from tests.support.videos import flat

LEFT, RIGHT, BELOW = (0, 0, 10, 10), (20, 0, 30, 10), (0, 20, 10, 30)
CAT_LEFT_OF_DOG = {"object_a": "cat", "object_b": "dog", "relationship": "on the left of"}


class Scripted:
    """A frame of level N holds the objects of scene N, each as its box, class and caption."""

    def __init__(self, *scenes):
        self.scenes, self.text, self.pictures, self.written = scenes, self, [], []

    def detect(self, picture):
        self.pictures.append(picture)
        scene = self.scenes[int(picture[0, 0, 0]) % len(self.scenes)]
        # A box's first corner has its index in the decimals, which also shows that corners are truncated.
        boxes = [(box[0] + 0.9 + index / 100, *box[1:]) for index, (box, *_) in enumerate(scene)]
        return Found(torch.tensor(boxes).view(-1, 4), scene)

    def read(self, scene, boxes):
        return [scene[round(corner % 1 * 100) - 90] for corner in boxes[:, 0].tolist()]

    def write(self, objects, task):
        texts = [each[1 if task == "class" else 2] for each in objects]
        self.written += texts
        return texts

    def measure(self, dimension, **fields):
        return measured(dimension, flat(*range(len(self.scenes))), StandIn(self), **fields)


def test_object_class_repeats_a_short_videos_last_frame_and_wants_the_exact_name():
    detector = Scripted(
        [(LEFT, "dog")], [(LEFT, "hot dog")], [], [(LEFT, "cat"), (RIGHT, "dog"), (BELOW, "car")]
    )
    result = detector.measure("object_class", object=" Dog ")
    assert result.raw == 14 / 16
    assert result.details["frame_numbers"] == [0, 1, 2, *[3] * 13]
    read = [{"box": list(LEFT), "class": "cat"}, {"box": list(RIGHT), "class": "dog"}]
    assert result.details["detections"][3] == {"frame": 3, "box_count": 3, "read": read}
    assert (len(detector.pictures), detector.written) == (4, ["dog", "hot dog", "cat", "dog"])


@pytest.mark.parametrize("objects", ["cat and teddy bear", ["Teddy bear", "cat"]])
def test_multiple_objects_needs_both_in_one_frame(objects):
    both = [(LEFT, "teddy bear"), (RIGHT, "car"), (BELOW, "cat")]
    detector = Scripted(both, [(LEFT, "cat")], [(LEFT, "car"), (RIGHT, "cat")])
    assert detector.measure("multiple_objects", objects=objects).raw == 1 / 16
    assert detector.written == ["teddy bear", "car", "cat", "car"]


def test_color_reads_the_best_boxs_class_and_any_boxs_caption():
    detector = Scripted(
        [(LEFT, "car", "a blue car"), (RIGHT, "hill", "a snow covered hill")],  # "covered" contains "red".
        [(LEFT, "tree", "a tree"), (RIGHT, "car", "a red car")],
        [(LEFT, "car", "a blue car")],
        [(LEFT, "car", "a grey car")],
        [(LEFT, "car", "a parked car")],
    )
    result = detector.measure("color", prompt="a red car", color="red")
    assert (result.raw, result.details["frame_numbers"]) == (1 / 3, [0, 2, 3])
    assert "a tree" not in detector.written
    assert detector.measure("color", prompt="A red car drives by.", object="car", color="red").raw == 1 / 3
    assert detector.measure("color", prompt="an orange car", color="orange").raw == 0


@pytest.mark.parametrize(
    ("prompt", "color", "name"),
    [
        ("A red car.", "red", "car"),
        ("a red sofa bed", "red", "sofa bed"),
        ("a black blackboard", "black", "blackboard"),
        ("an orange orange", "orange", "orange"),
        ("a red T-shirt", "red", "t - shirt"),
    ],
)
def test_a_prompt_loses_only_its_article_and_its_colour(prompt, color, name):
    assert Scripted([(LEFT, name, color)]).measure("color", prompt=prompt, color=color).raw == 1


def test_a_hyphen_matches_as_the_detector_writes_it():
    detector = Scripted([(LEFT, "t - shirt"), (RIGHT, "cat")])
    assert detector.measure("object_class", object="T-shirt").raw == 1
    assert detector.measure("multiple_objects", objects="Cat AND t-shirt").raw == 1


def test_a_colour_outside_vbenchs_list_gives_a_share_too():
    detector = Scripted([(LEFT, "dog", "a white dog")], [(LEFT, "dog", "a brown dog")])
    assert detector.measure("color", object="dog", color="brown").raw == 15 / 16


@pytest.mark.parametrize(
    ("scene", "reason"),
    [
        ([], "the best box is not 'car'"),
        ([(LEFT, "bus", "a red bus"), (RIGHT, "car", "a red car")], "the best box is not 'car'"),
        ([(LEFT, "car", "a parked car")], "no caption names a colour"),
    ],
)
def test_color_without_an_eligible_frame_has_no_value(scene, reason):
    with pytest.raises(NotApplicableError, match=reason):
        Scripted(scene).measure("color", prompt="a red car", color="red")


@pytest.mark.parametrize(
    ("scene", "value"),
    [
        ([(LEFT, "cat"), (RIGHT, "dog")], 1),
        ([(RIGHT, "cat"), (LEFT, "dog")], 1),
        ([(LEFT, "cat"), (RIGHT, "cat")], 1),
        ([(LEFT, "cat"), (RIGHT, "car")], 0),
        ([(LEFT, "cat"), (BELOW, "dog")], 0),
        ([(LEFT, "cat"), ((20, 20, 30, 30), "dog")], 0),
        ([(LEFT, "cat"), ((5, 0, 15, 10), "dog")], 0.3),
        ([((0, 0, 0, 10), "cat"), ((5, 0, 5, 10), "dog")], 1),
    ],
)
def test_spatial_relationship_ignores_order_and_discounts_overlap(scene, value):
    assert Scripted(scene).measure("spatial_relationship", **CAT_LEFT_OF_DOG).raw == pytest.approx(value)


@settings(max_examples=40)
@given(
    st.lists(
        st.tuples(st.integers(0, 12), st.integers(0, 12), st.sampled_from(["cat", "dog", "car"])), max_size=6
    )
)
def test_reading_only_some_classes_gives_the_values_of_reading_all(objects):
    scene = [(Box(x, y, x + 10, y + 10), name) for x, y, name in objects]
    detector, names = Scripted(scene), {name for _, name in scene}
    pairs = combinations([box for box, name in scene if name != "car"], 2)
    best = max((pair_score(*pair, "vertical", 0.1) for pair in pairs), default=0)
    on_top = CAT_LEFT_OF_DOG | {"relationship": "on the top of"}
    assert detector.measure("spatial_relationship", **on_top).raw == best
    assert detector.measure("multiple_objects", objects="cat and dog").raw == ({"cat", "dog"} <= names)


@pytest.mark.parametrize(
    ("dimension", "fields", "reason"),
    [
        ("object_class", {"object": ["cat", "dog"]}, "needs one object"),
        ("object_class", {"object": " "}, "needs one object"),
        ("object_class", {"object": "猫"}, "its object must be English words"),
        ("object_class", {"object": "teddy_bear"}, "its object must be English words"),
        ("multiple_objects", {"objects": "cat, dog and car"}, "its objects must be English words"),
        ("multiple_objects", {"objects": "cat, dog"}, "must name two objects"),
        ("multiple_objects", {"objects": ["cat", "dog", "car"]}, "must name two objects"),
        ("color", {"color": "red"}, "needs an object, or a prompt"),
        ("spatial_relationship", CAT_LEFT_OF_DOG | {"relationship": "behind"}, "'behind' is none of 'on the"),
    ],
)
def test_a_case_that_could_never_pass_is_refused(dimension, fields, reason):
    with pytest.raises(CaseError, match=reason):
        Scripted([]).measure(dimension, **fields)


def test_a_failing_detector_is_not_taken_for_an_empty_frame():
    detector = Scripted([])
    detector.detect = lambda _: torch.empty(1 << 60, dtype=torch.uint8)
    with pytest.raises(RuntimeError, match="allocate"):
        detector.measure("object_class", object="dog")


def test_only_a_frame_above_768_is_shrunk_and_color_does_so_in_8_bits():
    def seen(dimension, pixels, **changed):
        detector = Scripted([(LEFT, "car", "red")])
        measured(dimension, [pixels], StandIn(detector), changed, object="car", color="red")
        return detector.pictures[0]

    pixels = np.random.default_rng(0).integers(0, 256, (1142, 1200, 3), np.uint8)
    floats = torch.from_numpy(pixels).permute(2, 0, 1).float()
    assert seen("object_class", pixels[:768].copy()).equal(floats[:, :768])
    for resize, antialias in (("torch", False), ("torch_antialiased", True)):
        expected = Resize((719, 756), antialias=antialias)(floats)
        assert seen("object_class", pixels, resize=resize).allclose(expected, atol=1e-3)
    assert np.array_equal(seen("color", pixels).permute(1, 2, 0), cv2.resize(pixels, (756, 719)))
