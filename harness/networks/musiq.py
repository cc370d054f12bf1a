"""pyiqa's MUSIQ with one output (the SPAQ model), without its work on padding."""

from collections.abc import Mapping
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from harness.networks.checkpoint import Layout, State, layout_of
from harness.networks.kernels.linear import Linear, stack
from harness.networks.layers import vit
from harness.networks.loading.strict import SkipInitialisation, checked_state
from harness.networks.pixels import upload

SEEDED_GAINS = {"head.weight": 10.0}

_BLOCK = vit.BlockNames("norm1.", "attention.qkv.", "attention.out.", "norm2.", "mlp.fc1.", "mlp.fc2.")
_CPU_PATCHES = 32  # patches encoded at once on a CPU, so that their feature maps stay in its cache


class _NormalisedConvolution:
    """A convolution with standardised weights and "same" padding, then group normalisation."""

    def __init__(self, convolution: Any, norm: torch.nn.GroupNorm) -> None:
        centred = convolution.weight - convolution.weight.mean((1, 2, 3), keepdim=True)
        weight = centred / (centred.std((1, 2, 3), keepdim=True) + 1e-5)
        self._weight = weight.contiguous(memory_format=torch.channels_last)
        self._stride = convolution.stride[0]
        self._norm = norm

    def __call__(self, x: Tensor) -> Tensor:
        padding, uneven = divmod(self._weight.shape[-1] - self._stride, 2)
        if uneven:
            x = F.pad(x, (0, 1, 0, 1))
        normalised: Tensor = self._norm(F.conv2d(x, self._weight, stride=self._stride, padding=padding))
        return normalised


class _PatchEncoder:
    """Patches [N, 3, 32, 32] to features [N, 16384]."""

    def __init__(self, model: Any) -> None:
        block = model.block1
        self._root = _NormalisedConvolution(model.conv_root, model.gn_root)
        self._shortcut = _NormalisedConvolution(block.conv_proj, block.gn_proj)
        self._first = _NormalisedConvolution(block.conv1, block.gn1)
        self._second = _NormalisedConvolution(block.conv2, block.gn2)
        self._third = _NormalisedConvolution(block.conv3, block.gn3)

    def __call__(self, patches: Tensor) -> Tensor:
        x = self._root(patches.contiguous(memory_format=torch.channels_last))
        # ReLU commutes with the maximum, and makes the original's zero padding irrelevant.
        x = F.max_pool2d(x, 3, 2, ceil_mode=True).relu_()
        y = self._third(self._second(self._first(x).relu_()).relu_())
        return y.add_(self._shortcut(x)).relu_().permute(0, 2, 3, 1).flatten(1)


class Musiq:
    """RGB in 0-1, [B, 3, H, W], to quality [B], nominally from 0 to 100."""

    min_side = 32  # one patch

    def __init__(self, model: Any) -> None:
        encoder = model.transformer_encoder
        self._options = model.data_preprocess_opts
        self._encode = _PatchEncoder(model)
        self._embed = Linear(model.embedding.weight, model.embedding.bias)
        self._class_token = encoder.cls
        self._positions = encoder.posembed_input.position_emb[0]
        self._scales = encoder.scaleembed_input.scale_emb
        self._transformer = _transformer(encoder.transformer)
        self._head = torch.nn.Sequential(encoder.encoder_norm, model.head)
        self._grids: dict[tuple[int, int, int], Tensor] = {}

    def __call__(self, images: Tensor) -> Tensor:
        from pyiqa.data.multiscale_trans_util import extract_image_patches, resize_preserve_aspect_ratio

        images = (images - 0.5) * 2
        side = self._options["patch_size"]
        lengths = sorted(self._options["longer_side_lengths"])
        pyramid = [resize_preserve_aspect_ratio(images, *images.shape[2:], length)[0] for length in lengths]
        pyramid.append(images)
        # pyiqa pads each scale to a fixed number of patches and then masks the padding out of attention.
        patches = torch.cat([extract_image_patches(level, side, side).mT for level in pyramid], dim=1)
        patches = patches.reshape(-1, 3, side, side)
        chunks = torch.split(patches, _CPU_PATCHES) if patches.device.type == "cpu" else (patches,)
        features = torch.cat([self._encode(chunk) for chunk in chunks])
        tokens = self._embed(features.view(len(images), -1, features.shape[1]))
        grids = [(-(-level.shape[2] // side), -(-level.shape[3] // side)) for level in pyramid]
        tokens += torch.cat([self._grid_embedding(scale, *grid) for scale, grid in enumerate(grids)])
        tokens = vit.with_class_token(self._class_token, tokens)
        quality: Tensor = self._head(self._transformer(tokens))[:, 0]
        return quality

    def _grid_embedding(self, scale: int, rows: int, columns: int) -> Tensor:
        """Position plus scale embeddings [rows * columns, width], kept so that no call uploads an index."""
        from pyiqa.data.multiscale_trans_util import get_hashed_spatial_pos_emb_index

        key = (scale, rows, columns)
        if key not in self._grids:
            cells = get_hashed_spatial_pos_emb_index(self._options["hse_grid_size"], rows, columns)
            places = upload(cells[0].long().numpy(), self._positions.device)
            self._grids[key] = self._positions[places] + self._scales[scale]
        return self._grids[key]


def _transformer(stock: Any) -> vit.Transformer:
    state, blocks = stock.state_dict(), [_BLOCK.under(f"{name}.") for name in stock]
    for name, names in zip(stock, blocks, strict=True):
        parts = [vit.take_affine(state, f"{name}.attention.{part}.") for part in ("query", "key", "value")]
        state[f"{names.qkv}weight"], state[f"{names.qkv}bias"] = stack(*parts)
    first = next(iter(stock.values()))
    return vit.Transformer(state, blocks, vit.Settings(first.attention.num_heads, first.norm1.eps))


def _unfilled_model() -> Any:
    from pyiqa.archs.musiq_arch import MUSIQ  # an optional extra

    with SkipInitialisation():
        return MUSIQ(pretrained=False).eval().requires_grad_(False)


def layout(architecture: Mapping[str, Any]) -> Layout:
    return layout_of(_unfilled_model())


def load(state: State, architecture: Mapping[str, Any], device: torch.device) -> Musiq:
    model = _unfilled_model()
    model.load_state_dict(checked_state(state, layout_of(model), device), assign=True)
    return Musiq(model)
