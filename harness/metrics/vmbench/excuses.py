"""Why an object may fairly vanish or appear, judged from the tracks of its points."""

import torch

from harness.sdk import Record
from harness.sdk.signals import Tracks


class Excuses(Record, frozen=True):
    """Shares of the tracked points, and a size as a share of the frame's side."""

    edge_hidden: float
    edge_outside: float
    small_inside: float
    small_size: float
    size_quantiles: tuple[float, float]
    gone_hidden: float


def excuse(tracks: Tracks | None, size: tuple[int, int], rules: Excuses) -> str | None:
    """The tracks begin at the frame where the points were placed, which says nothing."""
    if tracks is None:
        return "it holds no grid point"
    places, sides = tracks.places[1:].double(), torch.tensor(size)
    hidden = (~tracks.visible[1:]).double().mean(1)
    outside = ((places < 0) | (places > sides)).any(-1).double().mean(1)
    if ((hidden >= rules.edge_hidden) & (outside >= rules.edge_outside)).any():
        return "it crossed the edge"
    for points, inside in zip(places, ((places > 0) & (places < sides)).all(-1), strict=True):
        if inside.sum() >= 2 and inside.double().mean() >= rules.small_inside:
            low, high = points[inside].quantile(points.new_tensor(rules.size_quantiles), dim=0)
            if ((high - low) / sides).max() < rules.small_size:
                return "it was too small"
    return None if (hidden >= rules.gone_hidden).any() else "the detector missed it"
