"""The drawn pictures that known answers ask about."""

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from harness.demo.scene import Scene
from harness.inputs.frames import Pixels


def as_batch(pixels: Pixels, device: torch.device) -> Tensor:
    return torch.from_numpy(pixels.copy()).permute(2, 0, 1)[None].float().to(device)


def red_ball() -> tuple[Pixels, NDArray[np.bool_], Tensor]:
    """A shaded red ball on a plain ground, its mask and its box."""
    y, x = np.mgrid[:480, :640]
    mask = np.hypot(x - 400, y - 260) < 90
    shade = 1 - np.hypot(x - 370, y - 225)[..., None] / 200
    picture = np.where(mask[..., None], shade * (255, 50, 40), (205, 215, 220)).astype(np.uint8)
    return picture, mask, torch.tensor([310.0, 170, 490, 350])


def sharp_and_blurred() -> list[Pixels]:
    sharp = np.ascontiguousarray(Scene("", 7).source()[0][200:520, 300:812])
    return [sharp, np.asarray(cv2.GaussianBlur(sharp, (0, 0), 6), np.uint8)]
