"""A pinned table that maps one score to another: a YAML file with a line `FROM: TO` for each point."""

from collections.abc import Mapping
from typing import Annotated, Any

import msgspec
import numpy as np
import torch
from msgspec import Meta


class ScoreTable:
    """It interpolates linearly between its points, and is constant beyond the first and the last."""

    def __init__(self, points: Mapping[float, float]) -> None:
        self._inputs, self._outputs = np.array(sorted(points.items())).T

    def __call__(self, score: float) -> float:
        return float(np.interp(score, self._inputs, self._outputs))


def load(text: bytes, architecture: Mapping[str, Any], device: torch.device) -> ScoreTable:
    try:
        points: Any = Annotated[dict[float, float], Meta(min_length=2)]
        return ScoreTable(msgspec.yaml.decode(text, type=points))
    except msgspec.DecodeError as error:
        raise ValueError(str(error)) from None
