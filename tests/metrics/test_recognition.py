"""VBench's scene and human action: their rules on written-out answers, and the command on small networks."""

import math
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import torch

import harness
from benchmarks.pretend_cuda import pretend_cuda
from benchmarks.seeding.recognition import write_class_names
from benchmarks.stand_ins import shrink, stand_in
from harness.doctor.answers.recognition import CHECKS, RELATED_ACTIONS
from harness.errors import CaseError, NotApplicableError
from harness.metrics.vbench.human_action import HumanAction
from harness.metrics.vbench.scene import Scene
from harness.networks.loaded import Network
from harness.networks.tag2text.tagging import read_tag_names
from harness.protocol.shipped import load_protocol
from harness.sdk.testing import StandIn, measure
from harness.weights.store import obtain
from tests.support.videos import decoded, flat, panning, write_animation, write_video

PARENT = "vbench_v1"
METRICS = ["vbench_scene", "vbench_human_action"]
CLASSES = ("yoga", "tai chi", "zumba", "archery", "bowling", "sailing", "welding")


def settings_of(metric):
    return load_protocol(PARENT).definition.metrics[metric].settings


def scene(count, captions, wanted):
    """Frame n is filled with the level n, and has the caption `captions[n]` if there is one."""

    def describe(pictures):
        assert pictures.shape[1:] == (384, 384, 3)
        return [([], captions.get(picture[0, 0, 0], "a dog")) for picture in pictures]

    networks = {"captioner": StandIn(SimpleNamespace(describe=describe))}
    frames = flat(*range(count))
    return measure(Scene, frames, settings_of("vbench_scene"), fields={"scene": wanted}, networks=networks)


def test_scene_counts_six_frames_from_the_first_third():
    later = dict.fromkeys(range(28, 81), "a beach")
    found = scene(81, later | {2: "a beach", 27: "a beach"}, "beach")
    assert found.details["frame_numbers"] == [2, 7, 12, 17, 22, 27]
    assert found.raw == (3 + 1) / 16


def test_a_short_videos_last_frame_fills_the_remaining_places():
    found = scene(3, {2: "a beach"}, "beach")
    assert (found.raw, found.details["frame_weights"]) == (10 / 16, [3, 3, 10])


@pytest.mark.parametrize(
    ("caption", "wanted", "value"),
    [
        ("a barn", "bar", 1),
        ("a lot of parking", "Parking  lot", 1),
        ("parking", "parking lot", 0),
        ("a sci - fi city", "Sci-fi city", 1),
    ],
)
def test_each_word_of_the_scene_must_be_inside_the_caption(caption, wanted, value):
    assert scene(1, {0: caption}, wanted).raw == value


@pytest.mark.parametrize("wanted", [" ", "café", "beach.", ["beach"]])
def test_a_scene_that_no_caption_could_tell_is_refused(wanted):
    with pytest.raises(CaseError, match="its scene must be"):
        scene(1, {}, wanted)


def action(logits, frames=None, seen=None, **fields):
    def classify(clips):
        (seen if seen is not None else []).append(clips)
        return torch.tensor([logits], dtype=torch.float32)

    model = SimpleNamespace(classes=CLASSES, config=SimpleNamespace(image_size=224), logits=classify)
    settings, networks = settings_of("vbench_human_action"), {"classifier": StandIn(model)}
    return measure(HumanAction, frames or flat(0), settings, fields=fields, networks=networks)


@pytest.mark.parametrize(
    ("logits", "value"),
    [
        ([1.7343, 0, 0, 0, 0, 0, 0], 1),  # 0.84996 rounds to the threshold.
        ([1.7341, 0, 0, 0, 0, 0, 0], 0),
        ([5, 6, 6, 6, 6, 0, 0], 1),
        ([5, 6, 6, 6, 6, 6, 0], 0),
    ],
)
def test_an_action_must_be_confident_and_among_the_best_five(logits, value):
    assert action(logits, action="Yoga").raw == value


def test_the_prompt_gives_the_action_unless_the_case_states_one():
    logits = [0, 5, 0, 0, 0, 0, 0]
    assert action(logits, prompt="A person is Tai Chi.").raw == 1
    assert action(logits, prompt="A person is tai chi", action="yoga").raw == 0


def test_a_label_that_is_no_class_gets_no_score_and_costs_no_network_call():
    seen = []
    with pytest.raises(CaseError, match=r"'tai-chi' is not one of .*nearest: 'tai chi'") as caught:
        action([0] * 7, seen=seen, action="tai-chi")
    assert caught.value.status == "error"
    for fields in ({"prompt": "A dog runs"}, {}):
        with pytest.raises(NotApplicableError):
            action([0] * 7, seen=seen, **fields)
    assert not seen


@pytest.mark.parametrize("logit", [math.nan, -math.inf])
def test_a_classifier_that_fails_gives_no_score(logit):
    with pytest.raises(CaseError, match="non-finite"):
        action([logit] * 7, action="yoga")


def test_the_crops_offset_rounds_halves_to_even():
    frames, seen = panning(2, (261, 256)), []
    action([0] * 7, frames, seen, action="yoga")
    np.testing.assert_array_equal(seen[0][0], np.stack(frames[:1] + frames[1:] * 15)[:, 16:240, 18:242])


def test_the_file_of_tags_is_never_run(tmp_path):
    proof = tmp_path / "ran"
    assert read_tag_names(f"open({str(proof)!r}, 'w')\ntags = ['a', 'b c']\n".encode()) == ["a", "b c"]
    for text in (f"tags = [open({str(proof)!r}, 'w')]", "tags = [1]", "tags = [", "tags = 1"):
        with pytest.raises(ValueError):
            read_tag_names(text.encode())
    assert not proof.exists()


@pytest.fixture(scope="module")
def protocol(tmp_path_factory):
    folder, seeded = (
        tmp_path_factory.mktemp("recognition"),
        ["captioner", "captioner_tags", "action_classifier"],
    )
    classes = {"action_classes": write_class_names(folder / "classes.txt", CLASSES)}
    return stand_in(PARENT, folder / "small_recognition", seeded, classes, shrink)


def details_of(protocol, video, device="cpu"):
    with harness.Scorer(protocol, METRICS, harness.Options(device)) as scorer:
        rows = scorer.score(video, 8, "A person is yoga", scene="beach")
    assert [row.status for row in rows.values()] == ["ok", "ok"]
    return rows["vbench_scene"].details, rows["vbench_human_action"].details


def test_every_source_is_scored_and_says_what_scaled_it(protocol, tmp_path):
    frames = panning(17, step=20)
    video = write_video(tmp_path / "video.mp4", frames)
    animation = write_animation(tmp_path / "video.gif", frames, 100)
    found = [details_of(protocol, each)[0] for each in (video, animation, decoded(animation)[1])]
    assert [each["scaler"] for each in found] == ["ffmpeg", "pillow", "pillow"]
    assert found[1]["captions"] == found[2]["captions"]
    assert len(set(found[0]["captions"])) > 1


def test_the_pretend_gpu_gives_the_same_answers_and_waits_once_for_each_word(protocol, tmp_path):
    video = write_video(tmp_path / "video.mp4", panning(17, step=20))
    expected = details_of(protocol, video)
    with pretend_cuda() as device:
        found = details_of(protocol, video, "cuda:0")
    assert found[0] == expected[0] and found[1]["top_classes"] == expected[1]["top_classes"]
    assert device.tally.pictures == 6 + 16
    assert 0 < sum(count for line, count in device.tally.waits.items() if "tag2text.beam" in line) <= 6


def network(protocol, role):
    weights = load_protocol(protocol).definition.weights
    parts = [
        (name, weights[each], Path(obtain(weights[each]).path)) for name, each in weights[role].parts.items()
    ]
    return Network(weights[role], Path(obtain(weights[role]).path), "cpu", parts)


def test_a_captioner_that_fails_gives_no_caption(protocol):
    with network(protocol, "captioner").active() as model, pytest.raises(CaseError, match="non-finite"):
        model._tagger._bias = model._tagger._bias * math.nan
        model.describe(np.zeros((1, 384, 384, 3), np.uint8))


def test_the_known_answers_tell_untrained_weights(protocol):
    cpu = torch.device("cpu")
    with network(protocol, "captioner").active() as model:
        assert not CHECKS["tag2text"](model, cpu)[0]
        model.describe = lambda _: [([], "a red ball on a white background")]
        assert CHECKS["tag2text"](model, cpu)[0]
    with network(protocol, "action_classifier").active() as model:
        related = [name for pair in RELATED_ACTIONS for name in pair]
        model.classes = (*related, *model.classes[len(related) :])
        assert not CHECKS["umt"](model, cpu)[0]
        model.head[0][1 : len(related) : 2] += model.head[0][0 : len(related) : 2]
        assert CHECKS["umt"](model, cpu)[0]
