"""Known answers for the networks that rate frames, and those that follow motion."""

from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from harness.demo.scene import Scene, texture
from harness.doctor.known_answers import Check, Verdict
from harness.doctor.pictures import as_batch, red_ball, sharp_and_blurred
from harness.signals.point_tracks import grid_points

_SIZE = (320, 192)
_SHIFT = (6, -4)


def _view(share: float, device: torch.device) -> Tensor:
    """A window onto a texture whose content has moved by this share of the known shift."""
    left, top = (100 - round(share * step) for step in _SHIFT)
    return as_batch(texture(7, (120, 130, 110))[top : top + _SIZE[1], left : left + _SIZE[0]], device)


def _flow(model: Any, device: torch.device) -> Verdict:
    first, second = _view(0, device), _view(1, device)
    flow = model.flow(first, second, model.encode(first), model.encode(second))[0].cpu()
    error = (flow - torch.tensor(_SHIFT)[:, None, None]).norm(dim=0).median().item()
    return error < 1.5, f"a shift of {_SHIFT} px is found to within {error:.2f} px (bound 1.5)"


def _interpolator(model: Any, device: torch.device) -> Verdict:
    first, middle, last = (_view(share, device) / 255 for share in (0, 0.5, 1))
    guesses = (model.midpoint(first, last), (first + last) / 2)
    error, blend_error = ((guess - middle)[..., 16:-16, 16:-16].abs().mean().item() for guess in guesses)
    return (
        error < 0.6 * blend_error,
        f"the midpoint has {error / blend_error:.2f} of a plain blend's error (bound 0.6)",
    )


def _quality(model: Any, device: torch.device) -> Verdict:
    high, low = (model(as_batch(pixels, device) / 255).item() for pixels in sharp_and_blurred())
    return high - low > 5, f"blurring takes the quality from {high:.1f} to {low:.1f} (bound: 5 lower)"


def _tracker(model: Any, _: torch.device) -> Verdict:
    scene = Scene("", 7, object_velocity=(0.1, 0.0))
    (first, prompt), (second, expected) = scene.draw(0.0), scene.draw(0.6)
    track = model.start(prompt[None], 3)
    track.step(first)
    found = track.step(second)[0].cpu().numpy()
    overlap = float((found & expected).sum() / (found | expected).sum())
    return overlap > 0.85, f"a moved disc is tracked with IoU {overlap:.2f} (bound 0.85)"


def _encoder(model: Any, device: torch.device) -> Verdict:
    """A trained encoder sees what a picture shows, wherever it is; an untrained one sees only its pixels."""
    y, x = np.mgrid[:224, :224]
    stripes = [(x // 16 + phase) % 2 for phase in (0, 1)]
    disc = np.hypot(x - 112, y - 112) < 60
    pictures = torch.from_numpy(np.stack([*stripes, np.where(disc, 1 - stripes[0], stripes[0])])).float()
    vectors = F.normalize(model((2 * pictures - 1)[:, None].expand(-1, 3, -1, -1).to(device)).float(), dim=-1)
    moved, marked = (vectors[1:] @ vectors[0]).tolist()
    return (
        moved > marked + 0.01,
        f"stripes are nearer to moved stripes ({moved:.2f}) than to stripes with a disc ({marked:.2f})",
    )


def _rating_head(model: Any, device: torch.device) -> Verdict:
    vectors = F.normalize(torch.randn(256, model.width, generator=torch.Generator().manual_seed(0)), dim=-1)
    rating = model(vectors.to(device)).mean().item()
    return 2 < rating < 8, f"an average embedding is rated {rating:.1f} (bounds 2 to 8)"


def _detector(model: Any, _: torch.device) -> Verdict:
    picture, _mask, box = red_ball()
    found = model.detect(picture, "red ball").cpu()
    error = float((found[found[:, 4].argmax(), :4] - box).abs().max())
    return error < 30, f"a red ball's box is found to within {error:.0f} px (bound 30)"


def _segmenter(model: Any, _: torch.device) -> Verdict:
    picture, expected, box = red_ball()
    found = next(model.masks(picture, box[None] * model.side / picture.shape[1])).cpu().numpy()
    overlap = float((found & expected).sum() / (found | expected).sum())
    return overlap > 0.85, f"a boxed ball is segmented with IoU {overlap:.2f} (bound 0.85)"


def _point_tracker(model: Any, _: torch.device) -> Verdict:
    (width, height), picture = model.size, texture(7, (120, 130, 110))
    corners = [(100 - frame * _SHIFT[0], 100 - frame * _SHIFT[1]) for frame in range(4)]
    features = torch.stack(
        [model.encode(picture[top : top + height, left : left + width]) for left, top in corners]
    )
    places = grid_points(4, model.size, width / 5)
    moved = (
        model.track(features, torch.zeros(len(places), dtype=torch.long), places)[-1, :, :2].cpu() - places
    )
    error = float((moved - 3 * torch.tensor(_SHIFT)).norm(dim=1).median())
    return error < 3, f"three shifts of {_SHIFT} px are followed to within {error:.2f} px (bound 3)"


def _rater(model: Any, _: torch.device) -> Verdict:
    tokens = model.encode(sharp_and_blurred()).repeat(1, 3, 1)
    high, low = model.rate(tokens).tolist()
    return high - low > 0.05, f"blurring takes the quality from {high:.2f} to {low:.2f} (bound: 0.05 lower)"


# VideoMAE, RTMDet and RTMPose answer only about real scenes, which cannot be drawn here.
CHECKS: dict[str, Check] = {
    "aesthetic_head": _rating_head,
    "amt": _interpolator,
    "clip": _encoder,
    "cotracker": _point_tracker,
    "dino": _encoder,
    "grounding_dino": _detector,
    "musiq": _quality,
    "q_align": _rater,
    "raft": _flow,
    "sam": _segmenter,
    "sam2": _tracker,
    "sea_raft": _flow,
}
