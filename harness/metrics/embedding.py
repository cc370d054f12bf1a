"""Unit-length image embeddings of frames, under a protocol's preprocessing."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image
from torch import Tensor

from harness.errors import CaseError
from harness.files import Record
from harness.inputs.frames import Frame
from harness.inputs.limits import MAX_ASPECT_RATIO
from harness.metrics.base import Task
from harness.metrics.batching import Batched, Item, to_tensor
from harness.networks.pixels import upload


class Preprocessing(Record, frozen=True):
    side: int  # of the shorter side
    resize: Literal["pillow_bicubic", "bicubic_antialiased", "bicubic", "bilinear_antialiased", "bilinear"]
    centre_crop: Literal["floor", "round"] | None  # how the offsets are rounded
    mean: tuple[float, float, float]
    std: tuple[float, float, float]


def preprocess(frames: Sequence[Frame], rules: Preprocessing, device: torch.device) -> Tensor:
    height, width, _ = frames[0].pixels.shape
    height, width = (int(rules.side * side / min(height, width)) for side in (height, width))
    if rules.resize == "pillow_bicubic":
        resized = [
            Image.fromarray(each.pixels).resize((width, height), Image.Resampling.BICUBIC) for each in frames
        ]
        pixels = upload(np.stack(list(map(np.asarray, resized))), device).permute(0, 3, 1, 2).float()
    else:
        mode, _, antialiased = rules.resize.partition("_")
        pixels = F.interpolate(
            to_tensor(frames, device), (height, width), mode=mode, antialias=bool(antialiased)
        )
    if rules.centre_crop:
        offset = round if rules.centre_crop == "round" else int
        top, left = (offset((side - rules.side) / 2) for side in (height, width))
        pixels = pixels[..., top : top + rules.side, left : left + rules.side]
    mean, std = upload(np.array([rules.mean, rules.std], np.float32), device)[..., None, None]
    return (pixels / 255).sub_(mean).div_(std)


def embeddings(task: Task, rules: Preprocessing) -> Batched:
    """From the task's `encoder` network."""
    sides = (task.video.width, task.video.height)
    if max(sides) > MAX_ASPECT_RATIO * min(sides):
        raise CaseError(
            f"frames of {sides[0]}x{sides[1]} exceed the aspect ratio limit of {MAX_ASPECT_RATIO}:1"
        )

    def embed(model: Any, items: Sequence[Item]) -> Tensor:
        pixels = preprocess([frame for (frame,) in items], rules, batched.network.device)
        return F.normalize(model(pixels).float(), dim=-1)

    batched = Batched(task, "encoder", rules, embed, cpu=4, cuda=64)
    return batched
