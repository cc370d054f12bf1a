"""The normalised layers and residual blocks of the flow networks' frame encoders."""

from collections.abc import Callable
from dataclasses import dataclass

from torch import Tensor

from harness.networks.kernels.convolution import Chain, Convolution, identity, relu
from harness.networks.loading.parameters import Kernel

_INSTANCE_NORM_EPSILON = 1e-5


@dataclass(frozen=True)
class Residual:
    branch: Callable[[Tensor], Tensor]
    shortcut: Callable[[Tensor], Tensor] = identity

    def __call__(self, images: Tensor) -> Tensor:
        return self.branch(images).add_(self.shortcut(images)).relu_()


def instance_normalised(kernel: Kernel, stride: int = 1, rectify: bool = True) -> Chain:
    """A convolution, instance normalisation without parameters, and optionally a ReLU."""
    return Chain(Convolution(kernel, stride=stride), _normalise, relu if rectify else identity)


def _normalise(images: Tensor) -> Tensor:
    # torch's instance norm leaves the channels-last format. Centring before squaring keeps flat frames exact.
    images -= images.mean((2, 3), keepdim=True)
    variance = images.square().mean((2, 3), keepdim=True)
    return images.mul_((variance + _INSTANCE_NORM_EPSILON).rsqrt())
