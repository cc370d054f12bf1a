"""RTMPose: the keypoints of the person in a box, averaged with those of the mirror image."""

from collections.abc import Mapping
from typing import Any

import cv2
import numpy as np
import torch
from numpy.typing import NDArray

from harness.inputs.frames import Pixels
from harness.networks.loading.exported import Exported


class PoseEstimator:
    def __init__(self, content: bytes, architecture: Mapping[str, Any]) -> None:
        self._network = Exported(content, architecture, ["simcc_x", "simcc_y"])
        self._architecture = architecture

    def __call__(self, picture: Pixels, box: NDArray[np.float64]) -> NDArray[np.float64]:
        """[keypoints, 3]: x and y in the picture's pixels, and the confidence."""
        size = np.array(self._architecture["size"])
        step = ((box[2:] - box[:2]) * self._architecture["box_scale"] / size).max()  # per pixel of the crop
        corner = (box[:2] + box[2:] - step * size) / 2
        to_crop = np.column_stack([np.eye(2), -corner]) / step
        crop = np.asarray(cv2.warpAffine(picture, to_crop, size.tolist(), flags=cv2.INTER_LINEAR), np.uint8)
        (x, y), (mirror_x, mirror_y) = self._network(crop), self._network(crop[:, ::-1])
        swapped = self._architecture["mirror_keypoints"]
        axes = (x + mirror_x[swapped, ::-1]) / 2, (y + mirror_y[swapped]) / 2
        places = np.column_stack([bins.argmax(1) / bins.shape[1] for bins in axes]) * size * step + corner
        return np.column_stack([places, np.minimum(*(bins.max(1) for bins in axes))])


def load(content: bytes, architecture: Mapping[str, Any], device: torch.device) -> PoseEstimator:
    return PoseEstimator(content, architecture)
