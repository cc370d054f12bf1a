"""The rules that read text or CLIP-IQA+, on networks whose answers can be worked out by hand."""

import math

import numpy as np
import pytest
import torch
from torchvision import transforms

from harness.metrics.vbench.appearance_style import AppearanceStyle
from harness.metrics.vbench.overall_consistency import OverallConsistency
from harness.metrics.worldatlas.perceptual_quality import PerceptualQuality
from harness.metrics.worldatlas.prompt_alignment import PromptAlignment
from harness.networks.clip_text import EmbeddedText
from harness.sdk import CaseError
from harness.sdk.testing import StandIn, measure
from tests.support.videos import flat

LEVELS = {"side": 8, "resize": "bicubic", "centre_crop": "round", "mean": [0] * 3, "std": [1 / 255] * 3}
ANCHORS = {"frames": 12, "anchors": 4, "anchor_seed": 17, "window_margin": 0.5, "preprocessing": LEVELS}


class Compass:
    """A grey level, or a text that is a number, is that many degrees. A text's other words go unread."""

    def __call__(self, pixels):
        self.pixels = pixels
        angles = pixels.flatten(1).mean(1).deg2rad()
        return 3 * torch.stack([angles.cos(), angles.sin()], dim=1)

    def embed_text(self, text):
        degrees, *unread = text.split()
        angle = math.radians(float(degrees))
        return EmbeddedText(torch.tensor([math.cos(angle), math.sin(angle)]), len(unread))


def towers():
    return {"encoder": StandIn(Compass()), "text": StandIn(Compass())}


def style(frames, **fields):
    return measure(AppearanceStyle, frames, {"preprocessing": LEVELS}, fields=fields, networks=towers())


def consistency(frames, prompt="0"):
    network, settings = Compass(), {"frames": 8, "preprocessing": LEVELS | {"whole_levels": True}}
    networks = {"encoder": StandIn(network)}
    return measure(
        OverallConsistency, frames, settings, fields={"prompt": prompt}, networks=networks
    ), network


def test_appearance_style_takes_every_frame_and_keeps_negative_cosines():
    found = style(flat(10, 70, 190, 190), appearance_style="10 and more", prompt="90")
    assert found.details["frame_scores"] == pytest.approx([1, 0.5, -1, -1], abs=1e-5)
    assert found.raw == pytest.approx(-0.125, abs=1e-5)
    assert found.details["unread_tokens"] == 2


@pytest.mark.parametrize(
    "text", [None, "", " \t", ["10", "20"], "1" * 20_001], ids=lambda each: str(each)[:12]
)
def test_a_case_without_one_usable_text_fails(text):
    with pytest.raises(CaseError, match="the case's appearance_style"):
        style(flat(0), appearance_style=text)


def test_a_text_that_a_file_gave_as_a_number_is_a_text():
    assert style(flat(60), appearance_style=60).raw == pytest.approx(1)


@pytest.mark.parametrize(
    ("count", "numbers"), [(49, [2, 8, 14, 20, 26, 32, 38, 45]), (3, [0, 1, 2, 2, 2, 2, 2, 2]), (1, [0] * 8)]
)
def test_viclip_gets_the_middle_frames_in_one_clip(count, numbers):
    found, network = consistency(flat(*range(count)), "100")
    assert network.pixels[0, :, 0, 0, 0].tolist() == pytest.approx(numbers, abs=1e-4)
    assert found.details["frame_numbers"] == numbers
    assert found.raw == pytest.approx(math.cos(math.radians(100 - np.mean(numbers))), abs=1e-5)


@pytest.mark.parametrize("size", [(21, 13), (13, 30), (5, 6)])
def test_whole_levels_are_those_of_torchvision_on_bytes(size):
    frame = 255 * np.random.default_rng(0).integers(2, size=(*size, 3), dtype=np.uint8)
    resize = transforms.Resize(8, transforms.InterpolationMode.BICUBIC, antialias=False)
    expected = transforms.CenterCrop(8)(resize(torch.from_numpy(frame).permute(2, 0, 1)))
    torch.testing.assert_close(consistency([frame])[1].pixels[0, 0], expected.float())


def test_prompt_alignment_floors_each_anchor_before_the_mean():
    fields = {"sample_id": "image_static_photorealistic_city_0043", "prompt": "60"}
    found = measure(PromptAlignment, flat(*range(0, 240, 20)), ANCHORS, fields=fields, networks=towers())
    assert found.details["frame_indices"] == [2, 5, 6, 9]
    expected = [math.cos(math.radians(20)), math.cos(math.radians(40)), 0.5, 0]
    assert found.details["frame_scores"] == pytest.approx(expected, abs=1e-5)
    assert found.raw == pytest.approx(sum(expected) / 4, abs=1e-5)


def perceptual(frames, quality):
    scale = {"type": "linear", "divisor": 10, "clip": True}
    networks = {"encoder": Compass(), "head": lambda vectors: 12 * vectors[:, 0], "quality": quality}
    return measure(
        PerceptualQuality,
        frames,
        ANCHORS | {"aesthetic_scale": scale, "decimals": 4, "min_side": 31},
        fields={"sample_id": "any"},
        networks={name: StandIn(each) for name, each in networks.items()},
    )


def test_perceptual_quality_clips_and_rounds_before_the_mean():
    found = perceptual(flat(0, 45, 170, size=(40, 31)), lambda pixels: pixels.flatten(1).mean(1))
    assert found.details["aesthetic_scores"] == [1, 0.8485, 0]
    assert found.details["clip_iqa_scores"] == [0, 0.1765, 0.6667]
    assert found.raw == pytest.approx((1 + 0.8485 + 0.1765 + 0.6667) / 6, abs=1e-12)


def test_clip_iqa_gets_the_frames_own_pixels():
    frame, seen = np.random.default_rng(0).integers(256, size=(33, 47, 3), dtype=np.uint8), []
    perceptual([frame], lambda pixels: seen.append(pixels) or torch.zeros(1))
    assert torch.equal(seen[0][0], torch.from_numpy(frame).permute(2, 0, 1) / 255)


@pytest.mark.parametrize(("size", "reason"), [((40, 30), "too small"), ((32, 32), "non-finite")])
def test_perceptual_quality_fails_where_one_of_its_halves_does(size, reason):
    with pytest.raises(CaseError, match=reason):
        perceptual(flat(0, size=size), lambda _: torch.tensor([math.nan]))
