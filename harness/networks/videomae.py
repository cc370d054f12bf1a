"""A VideoMAE V2 classifier, from a checkpoint of its authors' code."""

from collections.abc import Mapping
from typing import Any

import msgspec
import torch
from torch import Tensor

from harness.files import Record
from harness.inputs.frames import Pixels
from harness.networks.checkpoint import Layout, State
from harness.networks.kernels.linear import Linear
from harness.networks.layers.vit import Block, BlockNames, Norm, Settings, affine_layout, take_affine
from harness.networks.loading.strict import checked_state, require_finite_tensors
from harness.networks.pixels import normalised

_BLOCK = BlockNames("norm1.", "attn.qkv.", "attn.proj.", "norm2.", "mlp.fc1.", "mlp.fc2.")
_SINUSOID_BASE = 10_000


class Config(Record, frozen=True):
    """The `config` of a protocol's architecture, which has the names that transformers gives these sizes."""

    image_size: int
    num_frames: int
    patch_size: int
    tubelet_size: int
    hidden_size: int
    intermediate_size: int
    num_hidden_layers: int
    num_attention_heads: int
    layer_norm_eps: float
    num_labels: int

    @property
    def patches(self) -> int:
        """The number of tokens in one step of time."""
        return (self.image_size // self.patch_size) ** 2

    @property
    def steps(self) -> int:
        return self.num_frames // self.tubelet_size


def config_of(architecture: Mapping[str, Any]) -> Config:
    return msgspec.convert(architecture["config"], Config)


def sinusoids(count: int, width: int) -> Tensor:
    """The fixed positions [count, width], with a sine in each even channel and a cosine in each odd one."""
    periods = _SINUSOID_BASE ** (torch.arange(0, width, 2, dtype=torch.float64) / width)
    angles = torch.arange(count)[:, None] / periods
    return torch.stack([angles.sin(), angles.cos()], dim=2).flatten(1).float()


class Classifier:
    """`positions` has a row for each token, in the order time, row, column."""

    def __init__(
        self, state: State, architecture: Mapping[str, Any], device: torch.device, positions: Tensor
    ) -> None:
        state = checked_state(state, layout(architecture), device)
        require_finite_tensors(state)
        self._architecture, self._positions = architecture, positions.to(device)
        self.config = config = config_of(architecture)
        settings = Settings(config.num_attention_heads, config.layer_norm_eps, tokens=len(positions))
        self._embed = Linear(*take_affine(state, "patch_embed.proj."))
        self._blocks = []
        for number in range(config.num_hidden_layers):
            stem = f"blocks.{number}."
            query, value = state.pop(f"{stem}attn.q_bias"), state.pop(f"{stem}attn.v_bias")
            state[f"{stem}attn.qkv.bias"] = torch.cat([query, torch.zeros_like(query), value])
            self._blocks.append(Block(state, _BLOCK.under(stem), settings, last=False))
        self._norm = Norm(*take_affine(state, "fc_norm."), config.layer_norm_eps)
        self.head = take_affine(state, "head.")

    def __call__(self, views: Pixels) -> Tensor:
        """Class probabilities for [views, frames, side, side, 3] levels."""
        return self.logits(views).softmax(-1)

    def logits(self, views: Pixels | Tensor) -> Tensor:
        pixels = normalised(views, self._architecture, self._positions.device)
        depth, side = self.config.tubelet_size, self.config.patch_size
        tubes = pixels.unfold(1, depth, depth).unfold(3, side, side).unfold(4, side, side)
        tokens = self._embed(tubes.movedim(2, 4).flatten(4).flatten(1, 3)) + self._positions
        for block in self._blocks:
            tokens = block(tokens)
        return torch.nn.functional.linear(self._norm(tokens.mean(1)), *self.head).float()


def layout(architecture: Mapping[str, Any]) -> Layout:
    config = config_of(architecture)
    width, hidden, patch = config.hidden_size, config.intermediate_size, config.patch_size
    shapes = affine_layout("patch_embed.proj.", width, 3, config.tubelet_size, patch, patch)
    for number in range(config.num_hidden_layers):
        block = affine_layout("norm1.", width) | affine_layout("norm2.", width)
        block |= {"attn.qkv.weight": (3 * width, width), "attn.q_bias": (width,), "attn.v_bias": (width,)}
        block |= affine_layout("attn.proj.", width, width)
        block |= affine_layout("mlp.fc1.", hidden, width) | affine_layout("mlp.fc2.", width, hidden)
        shapes |= {f"blocks.{number}.{name}": shape for name, shape in block.items()}
    return shapes | affine_layout("fc_norm.", width) | affine_layout("head.", config.num_labels, width)


def load(state: State, architecture: Mapping[str, Any], device: torch.device) -> Classifier:
    config = config_of(architecture)
    return Classifier(
        state, architecture, device, sinusoids(config.steps * config.patches, config.hidden_size)
    )
