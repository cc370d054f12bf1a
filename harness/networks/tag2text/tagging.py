"""Tag2Text's first half: a picture's tokens, and the tags that it shows."""

import ast
from typing import Any

import msgspec
import torch
from timm.models.swin_transformer import SwinTransformer, checkpoint_filter_fn
from torch import Tensor

from harness.errors import CaseError
from harness.networks.checkpoint import Layout, State, layout_of
from harness.networks.layers.bert import Bert, bert_layout
from harness.networks.loading.pretrained import with_fast_products
from harness.networks.loading.strict import SkipInitialisation
from harness.networks.tag2text.architecture import Architecture, SwinSizes

_SWIN = "visual_encoder."
_LAYERS = "vision_multi.encoder.layer."


class ImageEncoder:
    """Pixels [batch, 3, side, side] to Swin's tokens [batch, tokens, width], with their mean in front."""

    def __init__(self, state: State, sizes: SwinSizes, device: torch.device) -> None:
        with SkipInitialisation():
            swin = _swin(sizes)
        own = {name.removeprefix(_SWIN): state.pop(name) for name in list(state) if name.startswith(_SWIN)}
        swin.to(device).load_state_dict(checkpoint_filter_fn(own, swin), assign=True)
        self._swin = with_fast_products(swin.eval().requires_grad_(False))

    def __call__(self, pixels: Tensor) -> Tensor:
        tokens = self._swin.forward_features(pixels).flatten(1, 2)
        return torch.cat([tokens.mean(1, keepdim=True), tokens], dim=1)


class Tagger:
    def __init__(self, state: State, architecture: Architecture, names: bytes) -> None:
        self._tagging, self._names = architecture.tagging, read_tag_names(names)
        if len(self._names) != self._tagging.tags:
            raise ValueError(f"its list has {len(self._names)} tags, not {self._tagging.tags}")
        self._layers = Bert(state, _LAYERS, architecture.tagger)
        self._queries, self._weight, self._bias = map(state.pop, ("label_embed.weight", "fc.W", "fc.b"))

    def logits(self, image: Tensor) -> Tensor:
        """Each tag's logit [batch, tags], for the tokens of `ImageEncoder`."""
        queries = self._queries.expand(len(image), -1, -1)
        answers = self._layers.encode(queries, self._layers.read_context(image))
        return (answers * self._weight).sum(-1) + self._bias

    def tags(self, logits: Tensor) -> list[list[str]]:
        """The names of each picture's tags, in the order of the list."""
        logits = logits.float().cpu()
        if not logits.isfinite().all():
            raise CaseError("the captioner network gave non-finite output")
        shown = logits.sigmoid() > self._tagging.threshold
        shown[:, self._tagging.dropped] = False
        return [[self._names[index] for index in row.nonzero()[:, 0].tolist()] for row in shown]


def read_tag_names(file: bytes) -> list[str]:
    """The first list that a Python file assigns. The file is only parsed, and never run."""
    try:
        statements = ast.parse(file).body
    except SyntaxError as error:
        raise ValueError(f"its list of tags is not Python: {error}") from None
    for each in statements:
        if isinstance(each, ast.Assign) and isinstance(each.value, ast.List):
            return msgspec.convert(ast.literal_eval(each.value), list[str])
    raise ValueError("its file of tags holds no list")


def tagging_layout(architecture: Architecture) -> Layout:
    with torch.device("meta"):
        swin = layout_of(_swin(architecture.swin))
    for stage in range(1, len(architecture.swin.depths)):  # The file merges patches at the end of a stage.
        old, new = f"layers.{stage}.downsample", f"layers.{stage - 1}.downsample"
        swin = {name.replace(old, new): shape for name, shape in swin.items()}
    tags, width = architecture.tagging.tags, architecture.text.width
    return (
        {_SWIN + name: shape for name, shape in swin.items()}
        | bert_layout(_LAYERS, architecture.tagger)
        | {"label_embed.weight": (tags, width), "fc.W": (1, tags, width), "fc.b": (1, tags)}
    )


def _swin(sizes: SwinSizes) -> Any:
    return SwinTransformer(**msgspec.structs.asdict(sizes), num_classes=0, weight_init="skip")
