"""SAM 2's mask decoder for a frame without prompts, which is every frame of a track but its first."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from harness.networks.kernels.attention import attend
from harness.networks.kernels.linear import Linear, affine
from harness.networks.sam2.image_encoder import Features
from harness.networks.sam2.layers import layer_norm, relu_layers

_PRESENCE, _QUALITY, _CANDIDATES = 0, 1, slice(3, 6)  # Token 2 gives the single mask of a prompted frame.


class Prediction(NamedTuple):
    logits: Tensor  # [objects, 1, size / 4, size / 4]
    pointers: Tensor  # [objects, 256]
    presence: Tensor  # [objects, 1]; positive where the object is visible

    @classmethod
    def from_heads(cls, outputs: Sequence[Tensor]) -> "Prediction":
        """From what the stock model's heads return."""
        _, _, _, logits, _, pointers, presence = outputs
        return cls(logits, pointers, presence)

    def masks(self, height: int, width: int) -> Tensor:
        return F.interpolate(self.logits, (height, width), mode="bilinear")[:, 0] > 0


class _Attention:
    def __init__(self, stock: Any) -> None:
        self._heads = (stock.num_heads, -1)
        self._query, self._key, self._value, self._out = (
            Linear(*affine(each)) for each in (stock.q_proj, stock.k_proj, stock.v_proj, stock.out_proj)
        )

    def __call__(self, query: Tensor, key: Tensor, value: Tensor) -> Tensor:
        projected = (self._query(query), self._key(key), self._value(value))
        return self._out(attend(*[torch.unflatten(each, 2, self._heads) for each in projected]))


class _TwoWayLayer:
    """The tokens read each other and the image, and then the image reads the tokens."""

    def __init__(self, stock: Any) -> None:
        self._is_first: bool = stock.skip_first_layer_pe
        self._among_tokens = _Attention(stock.self_attn)
        self._reading_image = _Attention(stock.cross_attn_token_to_image)
        self._reading_tokens = _Attention(stock.cross_attn_image_to_token)
        self._mlp = relu_layers(stock.mlp)
        self._norms = [layer_norm(each) for each in (stock.norm1, stock.norm2, stock.norm3, stock.norm4)]

    def __call__(
        self, tokens: Tensor, image: Tensor, first_tokens: Tensor, places: Tensor
    ) -> tuple[Tensor, Tensor]:
        if self._is_first:
            tokens = self._among_tokens(tokens, tokens, tokens)
        else:
            placed = tokens + first_tokens
            tokens = tokens + self._among_tokens(placed, placed, tokens)
        tokens, placed_image = self._norms[0](tokens), image + places
        tokens = self._norms[1](tokens + self._reading_image(tokens + first_tokens, placed_image, image))
        tokens = self._norms[2](tokens + self._mlp(tokens))
        return tokens, self._norms[3](
            image + self._reading_tokens(placed_image, tokens + first_tokens, tokens)
        )


class _Doubling:
    """A transposed 2x2 convolution of stride 2, on maps [objects, side, side, channels]."""

    def __init__(self, stock: Any) -> None:
        self._squares = Linear(stock.weight.permute(2, 3, 1, 0).flatten(0, 2), stock.bias.repeat(4))

    def __call__(self, maps: Tensor) -> Tensor:
        objects, side, _, _ = maps.shape
        squares = self._squares(maps).reshape(objects, side, side, 2, -1)
        return squares.transpose(2, 3).reshape(objects, 2 * side, 2 * side, -1)


class MaskDecoder:
    def __init__(self, model: Any) -> None:
        from sam2.modeling.sam2_base import NO_OBJ_SCORE

        stock, prompts = model.sam_mask_decoder, model.sam_prompt_encoder
        # Without a prompt, the stock model passes one point that is not a point, and pads it with another.
        embeddings = (
            stock.obj_score_token,
            stock.iou_token,
            stock.mask_tokens,
            *[prompts.not_a_point_embed] * 2,
        )
        self._tokens = torch.cat([each.weight for each in embeddings])[None]
        self._no_mask, self._no_pointer, self._absent = (
            prompts.no_mask_embed.weight,
            model.no_obj_ptr,
            NO_OBJ_SCORE,
        )
        self._places = prompts.get_dense_pe().flatten(2).mT.contiguous()
        self._layers = [_TwoWayLayer(layer) for layer in stock.transformer.layers]
        self._last_reading = _Attention(stock.transformer.final_attn_token_to_image)
        self._last_norm = layer_norm(stock.transformer.norm_final_attn)
        to_medium, medium_norm, _, to_fine, _ = stock.output_upscaling
        self._to_medium, self._to_fine = _Doubling(to_medium), _Doubling(to_fine)
        self._medium_norm = layer_norm(medium_norm)
        self._filters = [relu_layers(each) for each in stock.output_hypernetworks_mlps[1:]]
        self._quality, self._presence = (
            relu_layers(stock.iou_prediction_head),
            relu_layers(stock.pred_obj_score_head),
        )
        self._pointer = relu_layers(model.obj_ptr_proj)

    def __call__(self, conditioned: Tensor, features: Features) -> Prediction:
        """The best of three candidate masks for each object's features [objects, width, side, side]."""
        objects, _, side, _ = conditioned.shape
        image = conditioned.flatten(2).mT + self._no_mask
        tokens = first_tokens = self._tokens.expand(objects, -1, -1)
        for layer in self._layers:
            tokens, image = layer(tokens, image, first_tokens, self._places)
        tokens = self._last_norm(
            tokens + self._last_reading(tokens + first_tokens, image + self._places, image)
        )

        maps = self._to_medium(image.reshape(objects, side, side, -1)) + features.medium.permute(0, 2, 3, 1)
        maps = F.gelu(self._to_fine(F.gelu(self._medium_norm(maps))) + features.fine.permute(0, 2, 3, 1))
        candidates = tokens[:, _CANDIDATES]
        filters = torch.stack(
            [make(each) for make, each in zip(self._filters, candidates.unbind(1), strict=True)], 1
        )
        # The sigmoid can round two qualities to one value, and the first then wins.
        best = self._quality(tokens[:, _QUALITY])[:, 1:].sigmoid().argmax(1)[:, None, None]
        logits = (filters.take_along_dim(best, 1) @ maps.flatten(1, 2).mT).view(objects, 1, 4 * side, -1)
        pointers = self._pointer(candidates.take_along_dim(best, 1)[:, 0])
        presence = self._presence(tokens[:, _PRESENCE])
        visible = presence > 0
        logits = logits.where(visible[..., None, None], self._absent).float()
        return Prediction(logits, pointers.where(visible, self._no_pointer), presence)
