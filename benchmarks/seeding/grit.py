"""Untrained weights for GRiT that find boxes and write texts, in a file like the real one.

Plain seeding finds nothing, and writes 39 equal tokens for any box. The original's time grows with the number of
boxes and the length of their texts, and ours with how many texts a rule reads, so the benchmark depends on these:

- A frame of 832x480 gets 4 to 8 boxes, and about 200 of its proposals score high enough to enter the cascade.
- A class is one of seven. Five have one token, one has two and one has three.
- A caption has 5 to 8 tokens, and four of its five adjectives contain a colour word.

The picture chooses the boxes and the words. The grammar below is wired in, and the words mean nothing.
"""

from collections import OrderedDict
from pathlib import Path

import msgspec
import torch

from harness.networks import grit
from harness.networks.checkpoint import Layout, State
from harness.networks.grit.architecture import Architecture
from harness.networks.grit.boxes import HEAD
from harness.networks.grit.pyramid import LEVELS
from harness.networks.grit.text import LAYERS, POSITIONS, TEXT, WORDS
from harness.networks.layers.vit import affine_layout
from harness.networks.seeded import seeded_state
from harness.protocol.definition import Weight

# Each role has its pieces, with their numbers in BERT's vocabulary, and the roles that may come next.
GRAMMAR: dict[str, tuple[dict[str, int], list[str]]] = {
    "class": ({"[CLS]": 101}, ["noun", "teddy", "fr"]),
    "noun": ({"person": 2711, "dog": 3899, "cat": 4937, "car": 2482, "bird": 4743}, ["end"]),
    "teddy": ({"teddy": 11389}, ["bear"]),
    "bear": ({"bear": 4562}, ["end"]),
    "fr": ({"fr": 10424}, ["is"]),
    "is": ({"##is": 2483}, ["bee"]),
    "bee": ({"##bee": 11306}, ["end"]),
    "caption": ({"[unused99]": 104}, ["a", "look"]),
    "a": ({"a": 1037}, ["size", "look"]),
    "size": ({"small": 2235, "large": 2312}, ["look"]),
    "look": ({"red": 2417, "white": 2317, "blue": 2630, "wooden": 4799, "covered": 3139}, ["thing"]),
    "thing": ({"shirt": 3797, "wall": 2813, "tree": 3392, "roof": 4412}, ["link"]),
    "link": ({"on": 2006, "in": 1999, "near": 2379}, ["the"]),
    "the": ({"the": 1996}, ["sunny", "place"]),
    "sunny": ({"sunny": 11559}, ["place"]),
    "place": ({"ground": 2598, "grass": 5568, "street": 2395}, ["end"]),
    "end": ({"[SEP]": 102}, []),
}
_GAINS = {
    "attn.proj.weight": 0.4,
    "mlp.fc2.weight": 0.4,
    "rel_pos": 0.5,
    "bbox_pred.2.": 2.0,
    f"{HEAD}bbox_pred.weight": 8.0,
    "self.query.weight": 0.3,
    "layer.0.attention.self.value.weight": 10.0,
    "_norm2.bias": 0.02,
    "intermediate.dense.weight": 0.2,
    "embedding.words.": 0.1,
    "embedding.positions.": 0.1,
    "dense.bias": 0.02,
    "value.bias": 0.02,
    "Norm.bias": 0.02,
    "projection.0.bias": 0.02,
    "projection.1.bias": 0.02,
    f"{TEXT}output.bias": 0.0,
}
_HEAT_SLOPE, _HEAT_BIAS = 2.0, -6.3
_REACH = 16.0  # the mean distance from a cell to its box's sides, before its level's scale


def write_grit(weight: Weight, path: Path, box_side: float = 480) -> None:
    """Like the real file, it holds float16 under `model`, with a mask head, and the word embeddings twice.

    Boxes are about `box_side` pixels wide and high. The number that fit into a frame limits how many it gets.
    """
    sizes = msgspec.convert(weight.architecture, Architecture)
    state = seeded_state(grit.layout(weight.architecture) | _mask_head(sizes.channels), _GAINS)
    _find_boxes(state, sizes, box_side)
    _follow_grammar(state, sizes)
    halves = OrderedDict((name, tensor.half()) for name, tensor in state.items())
    halves[grit.OUTPUT_WEIGHT] = halves[WORDS]
    torch.save({"model": halves}, path)


def _find_boxes(state: State, sizes: Architecture, box_side: float) -> None:
    """The tower's last norm gets one group of equal channels, and so turns one map into standard scores.

    The heat reads only that map. A small share of the cells is then hot, whatever the picture shows.
    """
    for name, kernel in state.items():
        if name.endswith(
            "_conv2.weight"
        ):  # Without the part that all cells share, two boxes' features differ more.
            kernel -= kernel.mean((2, 3), keepdim=True)
    last, group = 3 * (sizes.proposals.tower_depth - 1), sizes.channels // sizes.proposals.groups
    for name in ("weight", "bias"):
        kernel = state[f"{HEAD}bbox_tower.{last}.{name}"]
        kernel[1:group] = kernel[0]
        state[f"{HEAD}bbox_tower.{last + 1}.{name}"][0] = float(name == "weight")
    state[f"{HEAD}agn_hm.weight"].mul_(0.1)[0, 0, 1, 1] = _HEAT_SLOPE
    state[f"{HEAD}agn_hm.bias"].fill_(_HEAT_BIAS)
    state[f"{HEAD}bbox_pred.bias"].fill_(_REACH)
    for level in range(LEVELS):
        state[f"{HEAD}scales.{level}.scale"].fill_(box_side / (_REACH * sizes.backbone.patch) * 0.55**level)


def _follow_grammar(state: State, sizes: Architecture) -> None:
    """The first channels hold a token's role, and no layer but the last reads or writes there.

    That layer raises the roles that may follow so far that only their pieces can win. The other channels, which
    depend on the picture, choose among those.
    """
    roles, last = list(GRAMMAR), f"{LAYERS}{sizes.text.layers - 1}."
    count = len(roles)
    for name, tensor in state.items():
        if name.startswith(TEXT) and (
            "output.dense." in name or "LayerNorm." in name or "layer_norm." in name
        ):
            tensor[:count] = float(name.lower().endswith("norm.weight"))
        elif name.startswith(LAYERS) and tensor.dim() == 2:
            tensor[:, :count] = 0
    state[POSITIONS][:, :count] = state[WORDS][:, :count] = 0
    # Without this gain, the logits of two allowed pieces are often equal to within float32's rounding.
    state[f"{last}output.LayerNorm.weight"][count:] *= 100
    inward, outward = state[f"{last}intermediate.dense.weight"], state[f"{last}output.dense.weight"]
    inward[:count] = state[f"{last}intermediate.dense.bias"][:count] = outward[:, :count] = 0
    inward[:count, :count] = 20 * (torch.eye(count) - 1 / count)
    for role, (pieces, following) in enumerate(GRAMMAR.values()):
        state[WORDS][list(pieces.values()), role] = 2
        outward[[roles.index(each) for each in following], role] = 1
        outward[role, role] = -len(
            following
        )  # A sum of zero keeps the norm from shifting the other channels.


def _mask_head(channels: int) -> Layout:
    shapes = affine_layout("roi_heads.mask_head.deconv.", channels, channels, 2, 2)
    for number in range(1, 5):
        shapes |= affine_layout(f"roi_heads.mask_head.mask_fcn{number}.", channels, channels, 3, 3)
    return shapes | affine_layout("roi_heads.mask_head.predictor.", 1, channels, 1, 1)


SEEDERS = {"grit": write_grit}
SMALL = {
    "grit": {
        "channels": 8,
        "backbone": {
            "patch": 16,
            "width": 16,
            "depth": 2,
            "heads": 2,
            "eps": 1e-6,
            "window": 3,
            "global_blocks": [1],
            "position_grid": 4,
            "global_grid": 8,
        },
        "proposals": {
            "tower_depth": 1,
            "groups": 2,
            "min_heat": 1e-4,
            "per_level": 1000,
            "min_side": 0.01,
            "overlap": 0.9,
            "count": 256,
        },
        "cascade": {
            "width": 16,
            "pooled": 3,
            "divisors": [[10, 10, 5, 5], [20, 20, 10, 10], [30, 30, 15, 15]],
            "max_growth": 62.5,
            "threshold": 0.5,
            "overlap": 0.5,
            "count": 256,
        },
        "text": {
            "layers": 2,
            "width": 32,
            "heads": 2,
            "eps": 1e-12,
            "embedding_eps": 1e-8,
            "pooled": 3,
            "vocabulary": 30522,
            "positions": 40,
            "start_tokens": {"class": 101, "caption": 104},
            "end_token": 102,
            "max_tokens": 40,
            "repeat_logit": -10000,
        },
    }
}
