"""Known answers for Tag2Text and UMT. Their bounds have not been confirmed on the trained files."""

import re
import statistics
from typing import Any

import cv2
import numpy as np
import torch
import torch.nn.functional as F

from harness.demo.scene import texture
from harness.doctor.known_answers import Verdict
from harness.doctor.pictures import red_ball

_BALL_WORDS = {"red", "ball", "sphere", "circle", "dot"}
RELATED_ACTIONS = [
    ("swimming backstroke", "swimming breast stroke"),
    ("playing violin", "playing cello"),
    ("eating burger", "eating hotdog"),
    ("dunking basketball", "shooting basketball"),
    ("golf chipping", "golf putting"),
    ("long jump", "triple jump"),
    ("braiding hair", "curling hair"),
    ("salsa dancing", "tango dancing"),
    ("skiing slalom", "skiing crosscountry"),
]
_RANK_BOUND = 40


def _captioner(model: Any, _: torch.device) -> Verdict:
    picture = np.asarray(cv2.resize(red_ball()[0][:, 160:], (model.side, model.side)))  # a square around it
    ((_tags, caption),) = model.describe(picture[None])
    named = not _BALL_WORDS.isdisjoint(re.findall(r"\w+", caption))
    return named, f"a red ball is captioned {caption!r} (it must name the colour or the shape)"


def _action_classifier(model: Any, _: torch.device) -> Verdict:
    """No action can be drawn here. But a trained head gives related actions similar weights, under their names."""
    side, frames = model.config.image_size, model.config.num_frames
    picture = texture(7, (120, 130, 110))
    clip = np.stack([picture[:side, left : left + side] for left in range(frames)])
    if not model.logits(clip[None]).isfinite().all():
        return False, "a panning texture gives non-finite output"
    if not set(model.classes).issuperset(name for pair in RELATED_ACTIONS for name in pair):
        return False, "its classes are not those of Kinetics"
    rows = F.normalize(model.head[0] - model.head[0].mean(0), dim=1).cpu()
    ranks = []
    for first, second in RELATED_ACTIONS:
        similarities = rows @ rows[model.classes.index(first)]
        ranks.append(int((similarities > similarities[model.classes.index(second)]).sum()))
    rank = statistics.median(ranks)
    return (
        rank <= _RANK_BOUND,
        f"a related action has the median rank {rank:g} of {len(rows) - 1} in the head (bound {_RANK_BOUND})",
    )


CHECKS = {"tag2text": _captioner, "umt": _action_classifier}
