"""CoTracker's frame encoder."""

import torch
import torch.nn.functional as F
from torch import Tensor

from harness.networks.kernels.convolution import Chain, Convolution, identity
from harness.networks.layers.residual import Residual, instance_normalised
from harness.networks.loading.parameters import Parameters

STRIDE = 4
WIDTH = 128
_STAGES = ((64, 64, 1), (64, 96, 2), (96, 128, 2), (128, 128, 2))  # inputs, outputs, stride


def _residual(parameters: Parameters, inputs: int, outputs: int, stride: int) -> Residual:
    branch = Chain(
        instance_normalised((parameters / "conv1").kernel(inputs, outputs, 3), stride),
        instance_normalised((parameters / "conv2").kernel(outputs, outputs, 3)),
    )
    if stride == 1:
        return Residual(branch, identity)
    shortcut = (parameters / "downsample" / 0).kernel(inputs, outputs, 1)
    return Residual(branch, instance_normalised(shortcut, stride, rectify=False))


class Encoder:
    def __init__(self, parameters: Parameters) -> None:
        self._stem = instance_normalised((parameters / "conv1").kernel(3, 64, 7), 2)
        self._stages = [
            Chain(
                _residual(parameters / f"layer{number}" / 0, inputs, outputs, stride),
                _residual(parameters / f"layer{number}" / 1, outputs, outputs, 1),
            )
            for number, (inputs, outputs, stride) in enumerate(_STAGES, 1)
        ]
        joined = sum(outputs for _, outputs, _ in _STAGES)
        self._merge = Chain(
            instance_normalised((parameters / "conv2").kernel(joined, 2 * WIDTH, 3)),
            Convolution((parameters / "conv3").kernel(2 * WIDTH, WIDTH, 1)),
        )

    def __call__(self, pictures: Tensor, size: tuple[int, int]) -> Tensor:
        """Vectors [B, height / 4, width / 4, 128] for uint8 pictures [B, H, W, 3], which are resized to `size`."""
        images = F.interpolate(
            pictures.permute(0, 3, 1, 2).float(), size[::-1], mode="bilinear", align_corners=True
        )
        cells = [side // STRIDE for side in images.shape[2:]]
        maps, features = [], self._stem(2 * (images / 255) - 1)
        for stage in self._stages:
            features = stage(features)
            maps.append(F.interpolate(features, cells, mode="bilinear", align_corners=True))
        return self._merge(torch.cat(maps, 1)).permute(0, 2, 3, 1).float()
