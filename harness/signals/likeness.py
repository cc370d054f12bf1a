"""How alike a frame and its prediction are, by three full-reference measures."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from harness.engine.signal import NetworkSignal, Signal, Tools, Window
from harness.files import Record


class Ssim(Record, frozen=True):
    """The side and deviation of SSIM's Gaussian window, and its two constants as shares of the values' range."""

    window: int
    sigma: float
    k1: float
    k2: float


def ssim(first: Tensor, second: Tensor, settings: Ssim) -> Tensor:
    """The mean structural similarity of two [1, C, H, W] pictures in 0-1, as torchmetrics computes it.

    The range is the larger of the two pictures' own. Where both are constant, it is 1.
    """
    spread = torch.maximum(first.amax() - first.amin(), second.amax() - second.amin())
    spread = spread.where(spread > 0, 1)
    reach = settings.window // 2
    bell = (-((torch.arange(-reach, reach + 1, device=first.device) / settings.sigma) ** 2) / 2).exp()
    planes = torch.cat([first, second, first * first, second * second, first * second], dim=1)
    planes, count = F.pad(planes, [reach] * 4, "reflect"), planes.shape[1]
    taps = (bell / bell.sum()).expand(count, 1, 1, -1)
    for kernel in (taps, taps.mT):
        planes = F.conv2d(planes, kernel, groups=count)
    mean_1, mean_2, square_1, square_2, product = planes.chunk(5, dim=1)
    variances = (square_1 - mean_1.square()).clamp_(min=0) + (square_2 - mean_2.square()).clamp_(min=0)
    c1, c2 = (settings.k1 * spread) ** 2, (settings.k2 * spread) ** 2
    brightness = (2 * mean_1 * mean_2 + c1) / (mean_1.square() + mean_2.square() + c1)
    return (brightness * (2 * (product - mean_1 * mean_2) + c2) / (variances + c2)).mean()


@dataclass(frozen=True)
class Likeness(NetworkSignal[Tensor]):
    """Float64 [3]: the mean squared error in 8-bit levels, the SSIM, and the LPIPS of two pictures.

    `pictures` gives them as [2, 3, H, W] in 0-255. LPIPS gets them in 0-1, with their channels as they come.
    """

    pictures: Signal[Tensor]
    ssim: Ssim
    kept = "for_the_video"

    @property
    def span(self) -> int | None:
        return self.pictures.span

    def compute(self, windows: Sequence[Window], tools: Tools) -> Iterable[Tensor]:
        for levels in tools.get(self.pictures, windows):
            first, second = (levels / 255).chunk(2)
            error = (levels[0] - levels[1]).square().mean(dtype=torch.float64)
            yield torch.stack([error, ssim(first, second, self.ssim), tools.model(first, second)[0]])
