"""GRiT's known answer. Its bounds are unconfirmed, because the check has never run on the trained file."""

from typing import Any

import torch

from harness.doctor.known_answers import Verdict
from harness.doctor.pictures import as_batch, red_ball

_MAX_ERROR = 30
_FITTING_WORDS = {"ball", "balloon", "circle", "red", "orange", "round"}


def _finds_and_describes_a_ball(model: Any, device: torch.device) -> Verdict:
    picture, _mask, expected = red_ball()
    boxes, features = model.detect(as_batch(picture, device)[0])
    if not len(boxes):
        return False, "no box is found around a red ball"
    error, nearest = (boxes - expected).abs().amax(1).min(0)
    (caption,) = model.text.write(model.text.read(features, boxes[nearest][None]), "caption")
    return (
        float(error) < _MAX_ERROR and not _FITTING_WORDS.isdisjoint(caption.split()),
        f"a red ball's box is found to within {error:.0f} px (bound {_MAX_ERROR}), and is called {caption!r}",
    )


CHECKS = {"grit": _finds_and_describes_a_ball}
