"""RTMDet: the most likely person in a picture."""

from collections.abc import Mapping
from typing import Any

import cv2
import numpy as np
import torch
from numpy.typing import NDArray

from harness.inputs.frames import Pixels
from harness.networks.loading.exported import Exported
from harness.networks.pixels import fitted_size


class PersonDetector:
    def __init__(self, content: bytes, architecture: Mapping[str, Any]) -> None:
        self._network = Exported(content, architecture, ["dets"])
        self._side, self._padding = architecture["side"], architecture["padding"]

    def __call__(self, picture: Pixels) -> tuple[NDArray[np.float64], float]:
        """The box (left, top, right, bottom) and its score."""
        height, width = picture.shape[:2]
        across, down = fitted_size(width, height, self._side)
        square = np.full((self._side, self._side, 3), self._padding, np.uint8)
        square[:down, :across] = cv2.resize(picture, (across, down))
        (found,) = self._network(square[..., ::-1])  # it takes BGR
        best = max(found, key=lambda detection: detection[4], default=np.zeros(5))
        return best[:4] / np.array([across / width, down / height] * 2), float(best[4])


def load(content: bytes, architecture: Mapping[str, Any], device: torch.device) -> PersonDetector:
    return PersonDetector(content, architecture)
