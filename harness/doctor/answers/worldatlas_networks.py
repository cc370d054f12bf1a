"""Known answers for VGG19, LPIPS, BRISQUE, VFIMamba and TransNetV2.

TransNetV2's bounds admit its trained weights, and BRISQUE's admit another release of its trained model. The others
follow from what such networks learn, and have not met trained weights.
"""

from typing import Any

import cv2
import numpy as np
import torch
from torch import Tensor

from harness.demo.scene import Scene
from harness.doctor.answers import quality_and_motion
from harness.doctor.known_answers import Check, Verdict
from harness.doctor.pictures import as_batch, sharp_and_blurred


def _patterns(stripe_width: int, device: torch.device) -> Tensor:
    """Grey, a checkerboard of single pixels, and stripes of the same contrast.

    Trained filters are smooth, so they hardly see the checkerboard. Untrained ones see both patterns alike.
    """
    y, x = np.mgrid[:128, :128]
    signs = torch.from_numpy(np.stack([0 * x, (-1) ** (x + y), (-1) ** (x // stripe_width)]))
    return (0.45 + 0.1 * signs)[:, None].expand(-1, 3, -1, -1).to(device)


def _style(model: Any, device: torch.device) -> Verdict:
    grams = model.grams(_patterns(2, device))
    grey, checked, striped = grams[0].diagonal(dim1=1, dim2=2).sum(dim=1).tolist()
    share = (checked - grey) / (striped - grey)
    finite = all(bool(each.isfinite().all()) for each in grams)
    return finite and share < 0.4, f"a checkerboard has {share:.2f} of stripes' energy (bound 0.4)"


def _perceptual_distance(model: Any, device: torch.device) -> Verdict:
    patterns = _patterns(4, device)
    checked, striped = model(patterns[[0, 0]], patterns[1:]).tolist()
    return 0 <= checked < 0.4 * striped, (
        f"from grey, a checkerboard is {checked:.3f} away and stripes {striped:.3f} (bound: 0.4 times as far)"
    )


def _distortion(model: Any, device: torch.device) -> Verdict:
    low, high = (model(as_batch(each, device) / 255).item() for each in sharp_and_blurred())
    return high - low > 10, f"blurring takes the distortion from {low:.1f} to {high:.1f} (bound: 10 higher)"


def _cut(model: Any, device: torch.device) -> Verdict:
    first, second = (
        np.asarray(
            cv2.resize(Scene("", seed).source()[0], model.size, interpolation=cv2.INTER_AREA), np.uint8
        )
        for seed in (7, 8)
    )
    shots = torch.cat([as_batch(each, device).expand(50, -1, -1, -1) for each in (first, 255 - second[::-1])])
    probabilities = model(shots.byte()).tolist()
    at_the_cut, elsewhere = probabilities[49], max(probabilities[25:47] + probabilities[53:75])
    return at_the_cut > 0.5 > elsewhere, (
        f"a cut gets a probability of {at_the_cut:.2f}, and other frames up to {elsewhere:.2f} (bound 0.5)"
    )


CHECKS: dict[str, Check] = {
    "brisque": _distortion,
    "lpips": _perceptual_distance,
    "transnet": _cut,
    "vfimamba": quality_and_motion.CHECKS["amt"],
    "vgg": _style,
}
