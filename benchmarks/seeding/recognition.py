"""Stand-ins for Tag2Text and UMT, in files with the layout and the pickles of the real ones."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch

from harness.networks.checkpoint import State
from harness.networks.names import network_module
from harness.networks.seeded import seeded_state
from harness.protocol.definition import Weight

SMALL = {
    "tag2text": {
        "swin": {
            "img_size": 384,
            "patch_size": 16,
            "window_size": 6,
            "embed_dim": 8,
            "depths": [2, 2],
            "num_heads": [1, 2],
        },
        "text": {"layers": 2, "width": 16, "heads": 2, "eps": 1e-12, "positions": 512, "pieces": 30522},
        "search": {"beams": 3, "min_length": 7, "max_length": 10},
    },
    "umt": {
        "config": {
            "image_size": 224,
            "num_frames": 16,
            "patch_size": 16,
            "tubelet_size": 1,
            "hidden_size": 32,
            "intermediate_size": 128,
            "num_hidden_layers": 1,
            "num_attention_heads": 2,
            "layer_norm_eps": 1e-6,
            "num_labels": 400,
        }
    },
}

# Without these gains, a deep untrained network forgets its input and writes one caption for every picture.
_CAPTIONER_GAINS = {
    "relative_position_bias_table": 2,
    "attn.proj": 0.3,
    "mlp.fc2": 0.3,
    "embeddings.weight": 20,
    "label_embed": 20,
    "crossattention.self.query": 3,
    "output.dense": 0.4,
    "fc.W": 80,
}
_END_TOKEN = 102


def seed_captioner(weight: Weight, path: Path) -> None:
    """A training checkpoint. A picture gets a few tags, and captions end after different numbers of words."""
    layout = network_module("tag2text").layout(weight.architecture)
    state = seeded_state(layout, _CAPTIONER_GAINS)
    for name in [name for name in layout if name.endswith("LayerNorm.weight")]:
        state[name] += 0.25
    state["fc.b"] -= 2.9
    head = "text_decoder.cls.predictions."
    state[f"{head}transform.LayerNorm.weight"] *= 0.25
    _tie(state, head)
    state[f"{head}decoder.weight"][_END_TOKEN] *= 0.3
    state[f"{head}decoder.bias"][_END_TOKEN] = 17.5
    for name, shape in layout.items():  # Their values are never read.
        if name.endswith("relative_position_bias_table"):
            state[name.replace("bias_table", "index")] = torch.zeros(1, 1, dtype=torch.int64)
            state[name.replace(".relative_position_bias_table", "_mask")] = torch.zeros(1, 1, 1)
        if name.endswith("position_embeddings.weight"):
            state[name.replace("position_embeddings.weight", "position_ids")] = torch.arange(shape[0])[None]
    # The real file has two moments for every weight, which triple its size.
    moments = {"step": 7, "exp_avg": torch.zeros(1 << 20), "exp_avg_sq": torch.zeros(1 << 20)}
    optimizer = {"state": {0: moments}, "param_groups": [{"lr": np.float64(1e-5), "betas": (0.9, 0.999)}]}
    torch.save({"model": state, "optimizer": optimizer, "config": {"vit": "swin_b"}, "epoch": 19}, path)


def _tie(state: State, head: str) -> None:
    """The original has two names for each of these tensors."""
    state[f"{head}decoder.bias"] = state[f"{head}bias"]
    state[f"{head}decoder.weight"] = state["text_decoder.bert.embeddings.word_embeddings.weight"]
    for name in [name for name in state if name.startswith("vision_multi.")]:
        state[name.replace("vision_multi.", "tag_encoder.")] = state[name]


def seed_action_classifier(weight: Weight, path: Path) -> None:
    """A bare state in float16. The threshold falls among the five likeliest classes."""
    gains = {"patch_embed.proj.weight": 4, "attn.proj": 0.3, "mlp.fc2": 0.3, "head.weight": 0.95}
    state = seeded_state(network_module("umt").layout(weight.architecture), gains)
    torch.save({name: tensor.half() for name, tensor in state.items()}, path)


def seed_tag_names(weight: Weight, path: Path) -> None:
    """A Python file like VBench's, whose tags are numbers."""
    names = list(map(str, range(weight.architecture["tagging"]["tags"])))
    path.write_text(f"import numpy as np\n\ntra_array = {names}\ntra_array = np.array(tra_array)\n")


def write_class_names(path: Path, first: Sequence[str] = (), count: int = 400) -> Path:
    """A list like VBench's, which starts with the given names and goes on with "action N"."""
    names = [*first, *(f"action {index}" for index in range(len(first), count))]
    path.write_text("".join(f"{name}\t{index}\n" for index, name in enumerate(names)))
    return path


SEEDERS = {
    "tag2text": seed_captioner,
    "captioner_tags": seed_tag_names,
    "umt": seed_action_classifier,
    "action_classes": lambda _, path: write_class_names(path, ["juggling balls"]),
}
