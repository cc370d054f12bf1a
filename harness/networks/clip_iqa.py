"""CLIP-IQA+: whether CLIP's ResNet finds a picture nearer to a learned "good" prompt than to a "bad" one."""

import io
from collections.abc import Mapping
from functools import cached_property
from itertools import pairwise
from typing import Any

import msgspec
import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_eval

from harness.files import Record
from harness.networks import clip_text
from harness.networks.checkpoint import Layout, State, layout_of
from harness.networks.kernels.convolution import Convolution
from harness.networks.kernels.linear import affine, stack
from harness.networks.layers.vit import first_token_attention
from harness.networks.loading.parameters import Kernel
from harness.networks.loading.strict import SkipInitialisation, checked_state


class _Architecture(Record, frozen=True):
    layers: tuple[int, int, int, int]
    width: int
    heads: int
    text: clip_text.Size
    good: str
    bad: str
    learned_tokens: int  # Half of them stand before a prompt's words, and half after.
    mean: tuple[float, float, float]
    std: tuple[float, float, float]


class ClipIqa:
    """Pixels [B, 3, H, W] in 0-1, of any size, to the weight [B] of "good" in a softmax over the two prompts."""

    def __init__(self, state: State, learned: Tensor, sizes: _Architecture) -> None:
        self._words, self._learned = (sizes.good, sizes.bad), learned
        self._text = clip_text.ClipText(state, sizes.text)
        self._logit_scale = state["logit_scale"].exp()
        self._mean, self._std = learned.new_tensor([sizes.mean, sizes.std])[..., None, None]
        self._resnet = _empty_resnet(sizes)
        tensors = {name: state[f"visual.{name}"] for name in layout_of(self._resnet)}
        self._resnet.load_state_dict(tensors, assign=True)
        pool = self._resnet.eval().requires_grad_(False).attnpool
        projections = stack(*map(affine, (pool.q_proj, pool.k_proj, pool.v_proj)))
        self._attend, self._project = first_token_attention(projections, sizes.heads), pool.c_proj
        self._resnet.attnpool = nn.Identity()
        _use_fast_convolutions(self._resnet)

    def __call__(self, pixels: Tensor) -> Tensor:
        cells = self._resnet((pixels - self._mean) / self._std).flatten(2).mT
        # CLIP-IQA leaves out the pool's position embedding, which is what lets it take any size.
        pooled = self._attend(torch.cat([cells.mean(1, keepdim=True), cells], dim=1))[:, 0]
        return (F.normalize(self._project(pooled).float(), dim=-1) * self._good_minus_bad).sum(1).sigmoid()

    @cached_property
    def _good_minus_bad(self) -> Tensor:
        """It is computed in the first call, and so in the protocol's precision. Nothing else needs the text tower."""
        embeddings = []
        for words, learned in zip(self._words, self._learned, strict=True):
            vectors, (before, after) = self._text.look_up(self._text.tokenise(words)[0]), learned.chunk(2)
            prompt = torch.cat([vectors[:1], before, vectors[1:-1], after, vectors[-1:]])
            embeddings.append(self._text.embed_vectors(prompt))
        difference = self._logit_scale * (embeddings[0] - embeddings[1])
        del self._text
        return difference


class _FastConvolution(nn.Module):
    def __init__(self, layer: nn.Conv2d) -> None:
        super().__init__()
        self._convolve = Convolution(
            Kernel(layer.weight, layer.get_parameter("bias")), stride=layer.stride[0]
        )

    def forward(self, images: Tensor) -> Tensor:
        return self._convolve(images)


def _use_fast_convolutions(resnet: nn.Module) -> None:
    """Fold each batch normalisation into the convolution before it, and run that by the shared kernels."""
    for block in list(resnet.modules()):
        for (name, layer), (norm_name, norm) in pairwise(list(block.named_children())):
            if isinstance(layer, nn.Conv2d) and isinstance(norm, nn.BatchNorm2d):
                setattr(block, name, _FastConvolution(fuse_conv_bn_eval(layer, norm)))
                setattr(block, norm_name, nn.Identity())


def _empty_resnet(sizes: _Architecture) -> Any:
    from open_clip.modified_resnet import ModifiedResNet

    with torch.device("meta"), SkipInitialisation():
        return ModifiedResNet(list(sizes.layers), sizes.text.embedding, sizes.heads, width=sizes.width)


def _learned_tokens(content: bytes, sizes: _Architecture) -> Tensor:
    """The file is one bare tensor. Like pyiqa, this takes vectors for each prompt or one set for both."""
    tensor = torch.load(io.BytesIO(content), map_location="cpu", weights_only=True)
    shape = (2, sizes.learned_tokens, sizes.text.width)
    if not isinstance(tensor, Tensor) or tuple(tensor.shape) not in (shape, shape[1:]):
        raise ValueError(f"its file of learned prompts must hold one tensor of shape {shape}")
    return tensor.detach().float().expand(shape)


def layout(architecture: Mapping[str, Any]) -> Layout:
    sizes = msgspec.convert(architecture, _Architecture)
    resnet = {f"visual.{name}": shape for name, shape in layout_of(_empty_resnet(sizes)).items()}
    return resnet | sizes.text.layout() | {"logit_scale": ()}


def load(state: State, architecture: Mapping[str, Any], device: torch.device, prompts: bytes) -> ClipIqa:
    sizes = msgspec.convert(architecture, _Architecture)
    learned = _learned_tokens(prompts, sizes).to(device)
    return ClipIqa(checked_state(state, layout(architecture), device), learned, sizes)
