"""Known answers for the networks of VBench-Long and VBench-I2V.

The bounds for DreamSim and CoTracker2 are unconfirmed, because their trained files have not been run here.
"""

from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F

from harness.demo.scene import texture
from harness.doctor.known_answers import Verdict
from harness.signals.point_tracks import grid_points

_SIDE = 224
_SHIFT = (3, -2)


def _sees_shapes(model: Any, device: torch.device, patch: int, levels: tuple[float, float]) -> Verdict:
    """An untrained encoder hardly notices when its patches change places. For a trained one, the shape is gone."""
    y, x = np.mgrid[:_SIDE, :_SIDE]
    ring = torch.from_numpy(abs(np.hypot(x - 112, y - 112) - 60) < 20).float()
    cells = _SIDE // patch
    patches = ring.view(cells, patch, cells, patch).transpose(1, 2).flatten(0, 1)
    order = torch.from_numpy(np.random.RandomState(0).permutation(cells**2))
    shuffled = patches[order].view(cells, cells, patch, patch).transpose(1, 2).reshape(_SIDE, _SIDE)
    pictures = levels[0] + (levels[1] - levels[0]) * torch.stack([ring, ring.roll((5, 5), (0, 1)), shuffled])
    vectors = F.normalize(model(pictures[:, None].expand(-1, 3, -1, -1).to(device)).float(), dim=-1)
    moved, scattered = (vectors[1:] @ vectors[0]).tolist()
    return (
        moved > scattered + 0.1,
        f"a ring is nearer to a moved ring ({moved:.2f}) than to its pieces ({scattered:.2f}), by over 0.1",
    )


def _follows_a_shift(model: Any, device: torch.device) -> Verdict:
    """The points pass from one window to the next."""
    (width, height), picture = model.size, torch.tensor(texture(7, (120, 130, 110)), device=device)
    steps, places = model.window, grid_points(4, model.size, width / 5).to(device)
    following = model.start(places, steps + 1)
    for step in range(steps + 1):
        left, top = (100 - step * each for each in _SHIFT)
        tracks = following.step(model.encode(picture[None, top : top + height, left : left + width])[0])
    error = float(((tracks[-1] - places).cpu() - steps * torch.tensor(_SHIFT)).norm(dim=1).median())
    return error < 3, f"{steps} shifts of {_SHIFT} px are followed to within {error:.2f} px (bound 3)"


def _rises_like_vbenchs(table: Any, _: torch.device) -> Verdict:
    values = [table(step / 100) for step in range(101)]
    rises = values[0] == 0 and values[-1] == 1 and all(low <= high for low, high in pairwise(values))
    return rises and values[
        50
    ] > 0.9, f"it maps 0.5 to {values[50]:.4f} (bound 0.9), and must rise from 0 to 1"


CHECKS = {
    "cotracker2": _follows_a_shift,
    "dinov2": partial(_sees_shapes, patch=14, levels=(-1, 1)),
    "dreamsim": partial(_sees_shapes, patch=16, levels=(0.2, 0.8)),
    "score_table": _rises_like_vbenchs,
}
