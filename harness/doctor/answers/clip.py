"""Known answers for CLIP's text tower, ViCLIP and CLIP-IQA+."""

from typing import Any

import numpy as np
import torch
import torch.nn.functional as F

from harness.doctor.known_answers import Check, Verdict
from harness.doctor.pictures import as_batch, red_ball, sharp_and_blurred

# Each has a text, its meaning in other words, and another meaning in nearly its words.
_TEXTS = [
    ("a photo of a small cat", "kitten picture", "a photo of a small truck"),
    ("a man drives a car on the road", "person steering an automobile", "a man eats a cake on the sofa"),
    ("a big ship on the sea", "ocean vessel", "a big cow on the grass"),
]
_WRONG_CAPTIONS = [
    "a green square",
    "a blue triangle",
    "a dog in a park",
    "a city street at night",
    "a page of text",
    "a woman talking",
    "waves on a beach",
]


def _text(model: Any, _: torch.device) -> Verdict:
    """A trained tower follows a text's meaning; an untrained one follows its words."""
    margins = []
    for texts in _TEXTS:
        text, paraphrase, lookalike = (model.embed_text(each).vector for each in texts)
        margins.append(float(text @ (paraphrase - lookalike)))
    margin = float(np.mean(margins))
    return margin > 0, f"paraphrases are {margin:.2f} nearer to a text than its lookalikes (bound 0)"


def _video_and_text(model: Any, device: torch.device) -> Verdict:
    """This bound admits CLIP's ViT-L/14, from which ViCLIP was trained. It has not met ViCLIP's own weights."""
    picture = F.interpolate(as_batch(red_ball()[0][100:420, 240:560], device), (224, 224), mode="area")
    pixels = (picture / 255 - 0.45) / 0.27  # This is near enough to CLIP's normalisation.
    video = F.normalize(model(pixels.expand(1, model.frames, -1, -1, -1)).float(), dim=-1)[0]
    right, *wrong = (
        float(model.embed_text(each).vector @ video) for each in ["a red ball", *_WRONG_CAPTIONS]
    )
    texts_pass, about_texts = _text(model, device)
    return (
        right > max(wrong) and texts_pass,
        f"a red ball fits its caption by {right:.2f} and others by at most {max(wrong):.2f}; {about_texts}",
    )


def _quality(model: Any, device: torch.device) -> Verdict:
    """This bound admits the trained ResNet with pyiqa's prompts before learning. It has not met the learned ones."""
    high, low = (model(as_batch(pixels, device) / 255).item() for pixels in sharp_and_blurred())
    return high - low > 0.1, f"blurring takes the quality from {high:.2f} to {low:.2f} (bound: 0.1 lower)"


CHECKS: dict[str, Check] = {"clip_text": _text, "viclip": _video_and_text, "clip_iqa": _quality}
