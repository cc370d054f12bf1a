"""One pose per frame through rtmlib, with the flip averaging and the confidence of VMBench's mmpose."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from benchmarks.peers.install import make_importable

_MIRRORED = [0, 2, 1, 4, 3, 6, 5, 8, 7, 10, 9, 12, 11, 14, 13, 16, 15]  # COCO's left and right, swapped


def pose_finder(detector_file: Path, pose_file: Path) -> Callable[[np.ndarray], np.ndarray]:
    """From an RGB frame to [keypoints, 3]: x, y and confidence."""
    make_importable()
    import rtmlib

    detector, estimator = rtmlib.RTMDet(str(detector_file)), rtmlib.RTMPose(str(pose_file))

    def find(frame: np.ndarray) -> np.ndarray:
        padded, ratio = detector.preprocess(frame[..., ::-1])
        best = max(detector.inference(padded)[0][0], key=lambda detection: detection[4])
        box = best[:4] / ratio if best[4] > 0.3 else [0, 0, *frame.shape[1::-1]]
        crop, centre, scale = estimator.preprocess(frame, box)
        (x, y), (mirror_x, mirror_y) = estimator.inference(crop), estimator.inference(crop[:, ::-1])
        x, y = (x + mirror_x[:, _MIRRORED, ::-1]) / 2, (y + mirror_y[:, _MIRRORED]) / 2
        places, _ = estimator.postprocess([x, y], centre, scale)
        return np.column_stack([places[0], np.minimum(x.max(2), y.max(2))[0]])

    return find
