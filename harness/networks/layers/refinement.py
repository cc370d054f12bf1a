"""What RAFT and SEA-RAFT share around their recurrent cells: input scaling, motion features, upsampling."""

import torch.nn.functional as F
from torch import Tensor

from harness.networks.kernels.convolution import Chain, Convolution, join, relu
from harness.networks.kernels.correlation import STRIDE
from harness.networks.loading.parameters import Kernel, Parameters


def signed_unit(frames: Tensor) -> Tensor:
    """Map 0-255 to [-1, 1]."""
    return 2 * (frames / 255) - 1


class MotionEncoder:
    """Turns correlation windows and the current flow into `width - 2` channels."""

    def __init__(self, parameters: Parameters, levels: int, radius: int, width: int) -> None:
        def layer(name: str, inputs: int, outputs: int, size: int) -> Convolution:
            return Convolution((parameters / name).kernel(inputs, outputs, size), relu)

        self._matches = Chain(
            layer("convc1", levels * (2 * radius + 1) ** 2, 2 * width, 1),
            layer("convc2", 2 * width, width + width // 2, 3),
        )
        self._flow = Chain(layer("convf1", 2, width, 7), layer("convf2", width, width // 2, 3))
        self._merge = layer("conv", 2 * width, width - 2, 3)

    def __call__(self, windows: Tensor, flow: Tensor) -> Tensor:
        return self._merge(join(self._matches(windows), self._flow(flow)))


class ConvexUpsampler:
    """Enlarges flow to frame size: each pixel is a learnt convex mix of its 3x3 coarse neighbours."""

    def __init__(self, parameters: Parameters, width: int) -> None:
        weight, bias = (parameters / 2).kernel(2 * width, 9 * STRIDE**2, 1)
        self._logits = Chain(
            Convolution((parameters / 0).kernel(width, 2 * width, 3), relu),
            Convolution(Kernel(weight / 4, bias / 4)),  # the networks were trained with quartered logits
        )

    def __call__(self, hidden: Tensor, flow: Tensor) -> Tensor:
        batch, _, height, width = flow.shape
        logits = self._logits(hidden).permute(0, 2, 3, 1).reshape(-1, 9, STRIDE**2)
        shares = logits.float().softmax(dim=1)
        neighbours = F.unfold(STRIDE * flow, 3, padding=1).mT.reshape(-1, 2, 9, 1)
        blocks = (neighbours * shares[:, None]).sum(dim=2)
        blocks = blocks.view(batch, height, width, 2, STRIDE, STRIDE)
        return blocks.permute(0, 3, 1, 4, 2, 5).reshape(batch, 2, STRIDE * height, STRIDE * width)
