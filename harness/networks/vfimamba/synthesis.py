"""From a pair's features to its middle frame: coarse flow, local flow, and a U-Net's correction."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from harness.networks.kernels.convolution import Chain, Convolution, join
from harness.networks.kernels.resampling import Doubling
from harness.networks.loading.parameters import Parameters
from harness.networks.vfimamba.layers import prelu, rectified, warp

Pair = tuple[Tensor, Tensor]  # of the first frame, and of the second

_TIME = 0.5
_VIEW_CHANNELS = 17
_STEP_CHANNELS = 5  # four of the flows and one of the mask
_LOCAL_DEPTH = 8


@dataclass(frozen=True)
class _Estimate:
    """`flows` lead from the midpoint to the first frame (x, y) and to the second. `mask` is the first one's logit."""

    frames: Pair
    flows: Tensor
    mask: Tensor
    warped: Pair

    @classmethod
    def of(cls, frames: Pair, flows: Tensor, mask: Tensor) -> "_Estimate":
        return cls(frames, flows, mask, _warp_both(frames, flows))

    def moved(self, step: Tensor, factor: int) -> "_Estimate":
        flows, mask = _enlarged(step, factor)
        return self.of(self.frames, self.flows + flows, self.mask + mask)

    def view(self, shrink: int) -> tuple[Tensor, Tensor]:
        """What the next stage sees of the estimate: its pictures and mask, and its flows."""
        pictures = join(*(_resized(each, 1 / shrink) for each in (*self.frames, *self.warped, self.mask)))
        return pictures, _resized(self.flows, 1 / shrink) / shrink


class Synthesis:
    def __init__(self, parameters: Parameters, widths: Sequence[int]) -> None:
        hidden = 4 * widths[0]
        self._first_head = _head(parameters / "block.0.conv", widths[4] // 8 + 7, hidden)
        self._second_head = _head(parameters / "block.1.conv", widths[3] // 8 + _VIEW_CHANNELS + 1, hidden)
        self._local = {
            2: _Local(parameters / "local_block.0", hidden),
            1: _Local(parameters / "local_block.1", hidden),
        }
        self._unet = _UNet(parameters / "unet", widths)

    def __call__(self, frames: Pair, levels: Sequence[Pair]) -> Tensor:
        small = _resized(join(*frames), 1 / 4)
        step = self._first_head(join(_spread(levels[4]), small, _time_plane(small)))
        estimate = _Estimate.of(frames, *_enlarged(step, 4))
        pictures, flows = estimate.view(2)
        step = self._second_head(join(_spread(levels[3]), pictures, _time_plane(pictures), flows))
        estimate = estimate.moved(step, 2)
        for shrink, local in self._local.items():
            estimate = estimate.moved(local(join(*estimate.view(shrink))), 2 * shrink)
        first, second = estimate.warped
        blend = second.lerp(first, estimate.mask.sigmoid())
        return (blend + (2 * self._unet(estimate, levels).sigmoid() - 1)).clamp_(0, 1)


class _Local:
    """It gives a step for the flows and the mask, at half the size of its input."""

    def __init__(self, parameters: Parameters, width: int) -> None:
        self._enter = Chain(
            rectified(parameters / "conv0.0", _VIEW_CHANNELS, width // 2, halves=True),
            rectified(parameters / "conv0.1", width // 2, width, halves=True),
        )
        self._block = Chain(
            *(rectified(parameters / "convblock" / each, width, width) for each in range(_LOCAL_DEPTH))
        )
        self._leave = Doubling(*_transposed(parameters / "lastconv", width, _STEP_CHANNELS))

    def __call__(self, images: Tensor) -> Tensor:
        images = self._enter(images)
        return self._leave(self._block(images).add_(images))


class _UNet:
    def __init__(self, parameters: Parameters, widths: Sequence[int]) -> None:
        self._down, self._up = [], []
        for index, width in enumerate(widths[:-1]):
            at, inputs = parameters / f"down{index}", 2 * width + (2 * width if index else _VIEW_CHANNELS)
            halve = rectified(at / "conv1", inputs, 4 * width, halves=True)
            self._down.append(Chain(halve, rectified(at / "conv2", 4 * width, 4 * width)))
        for index, width in enumerate(reversed(widths[1:])):
            at = parameters / f"up{index}"
            self._up.append(Doubling(*_transposed(at / 0, 4 * width, width), prelu(at / 1, width)))
        self._leave = Convolution((parameters / "conv").kernel(widths[1], 3, 3))

    def __call__(self, estimate: _Estimate, levels: Sequence[Pair]) -> Tensor:
        images, flows, skips = join(*estimate.view(1)), estimate.flows, []
        for down, level in zip(self._down, levels, strict=False):
            images = down(join(images, *_warp_both(level, flows)))
            skips.append(images)
            flows = _resized(flows, 1 / 2) / 2
        skips[-1] = join(*_warp_both(levels[-1], flows))
        for up in self._up:
            images = join(images, skips.pop())  # Its two parts are freed before the next layer runs.
            images = up(images)
        return self._leave(images)


def _head(parameters: Parameters, inputs: int, width: int) -> Chain:
    sizes = ((inputs, width), (width, width), (width, _STEP_CHANNELS))
    return Chain(*(rectified(parameters / index, *size) for index, size in enumerate(sizes)))


def _transposed(parameters: Parameters, inputs: int, outputs: int) -> tuple[Tensor, Tensor]:
    return parameters.tensor("weight", inputs, outputs, 4, 4), parameters.tensor("bias", outputs)


def _resized(images: Tensor, factor: float) -> Tensor:
    return F.interpolate(images, scale_factor=factor, mode="bilinear") if factor != 1 else images


def _enlarged(step: Tensor, factor: int) -> tuple[Tensor, Tensor]:
    """A step's flows and mask at the frames' size."""
    step = _resized(step.contiguous(), factor)
    return factor * step[:, :4], step[:, 4:]


def _spread(features: Pair) -> Tensor:
    """Both frames' features at four times their size, with a sixteenth of their channels."""
    return F.pixel_shuffle(F.pixel_shuffle(join(*features), 2), 2)


def _time_plane(like: Tensor) -> Tensor:
    return torch.full_like(like[:, :1], _TIME)


def _warp_both(images: Pair, flows: Tensor) -> Pair:
    return warp(images[0], flows[:, :2]), warp(images[1], flows[:, 2:])
