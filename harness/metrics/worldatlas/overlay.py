"""Draw the tracked region and the flow on the frames that decided a score."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from torch import Tensor

from harness.sdk import Frame, Pixels

_PANEL_SIDE = 320
_ARROW_SPACING = 16
_INSIDE, _OUTSIDE, _WHITE, _BLACK = (255, 176, 0), (80, 200, 255), (255, 255, 255), (0, 0, 0)


class PairView(NamedTuple):
    value: float
    frame: Frame
    region: Tensor  # [H, W]
    flow: Tensor  # [2, H, W]


def draw_overlay(extremes: Sequence[PairView]) -> bytes:
    """A JPEG of the highest pair beside the lowest."""
    panels = [_panel(pair, label) for pair, label in zip(extremes, ("highest", "lowest"), strict=True)]
    _, jpeg = cv2.imencode(".jpg", np.hstack(panels)[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 70])
    return jpeg.tobytes()


def _panel(pair: PairView, label: str) -> Pixels:
    region, flow = pair.region.cpu().numpy(), pair.flow.cpu().numpy()
    scale = _PANEL_SIDE / max(region.shape)
    size = (max(1, round(region.shape[1] * scale)), max(1, round(region.shape[0] * scale)))
    panel = cv2.resize(pair.frame.pixels, size, interpolation=cv2.INTER_AREA).astype(np.uint8)
    small_region = cv2.resize(region.astype(np.uint8), size, interpolation=cv2.INTER_NEAREST)
    outlines, _ = cv2.findContours(small_region, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    cv2.drawContours(panel, outlines, -1, _INSIDE, 2, cv2.LINE_AA)
    rows, columns = (np.arange(_ARROW_SPACING // 2, side, _ARROW_SPACING) for side in size[::-1])
    tails = np.stack(np.meshgrid(columns, rows), axis=2).reshape(-1, 2)
    across, down = (tails / scale).astype(int).T
    heads = tails + (flow[:, down, across].T * scale).clip(-_PANEL_SIDE, _PANEL_SIDE).round().astype(int)
    for (x, y), head in zip(tails.tolist(), heads.tolist(), strict=True):
        colour = _INSIDE if small_region[y, x] else _OUTSIDE
        cv2.arrowedLine(panel, (x, y), head, colour, 1, cv2.LINE_AA, tipLength=0.3)
    cv2.rectangle(panel, (0, 0), (size[0], 16), _BLACK, cv2.FILLED)
    caption = f"{label}: {pair.value:.3g} at frame {pair.frame.number}"
    cv2.putText(panel, caption, (4, 12), cv2.FONT_HERSHEY_SIMPLEX, 0.4, _WHITE, 1, cv2.LINE_AA)
    return panel
