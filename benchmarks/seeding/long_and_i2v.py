"""Stand-ins for the files of VBench-Long and VBench-I2V."""

import io
import json
import zipfile
from pathlib import Path
from typing import Any

import msgspec
import safetensors.torch
import torch
import yaml

from harness.networks import cotracker2, dreamsim
from harness.networks.checkpoint import Layout, State
from harness.networks.dino import Size
from harness.networks.seeded import seeded_state
from harness.protocol.definition import Weight

_DINO_HEAD = [f"mlp.{layer}.{kind}" for layer in (0, 2, 4) for kind in ("weight", "bias")] + [
    "last_layer.weight"
]


def _seeded_apart(label: str, layout: Layout) -> State:
    """Values that differ from those of an equal layout under another label."""
    state = seeded_state({f"{label}/{name}": shape for name, shape in layout.items()})
    return {name.removeprefix(f"{label}/"): tensor for name, tensor in state.items()}


def _pickled(content: dict[str, Any]) -> bytes:
    file = io.BytesIO()
    torch.save(content, file)
    return file.getvalue()


def seed_dreamsim(weight: Weight, path: Path) -> None:
    """The authors' archive. Their loader also reads a head from it, which has no part in the embedding."""
    settings = {"r": 16, "lora_alpha": 8, "lora_dropout": 0.3, "bias": "none", "target_modules": ["qkv"]}
    adapter = msgspec.convert(settings, dreamsim.Adapter).layout(Size.of(weight.architecture))
    head = {f"module.head.{name}": torch.zeros(1) for name in _DINO_HEAD}
    with zipfile.ZipFile(path, "w") as archive:

        def write(name: str, content: bytes | str) -> None:
            archive.writestr(zipfile.ZipInfo(name), content)  # With no date, the same bytes come each time.

        for name in dreamsim.CLIP_FILES:
            write(name, _pickled({"state_dict": _seeded_apart(name, dreamsim.layout(weight.architecture))}))
        write("dino_vitb16_pretrain.pth", _pickled({"student": head}))
        write(dreamsim.ADAPTER_SETTINGS_FILE, json.dumps(settings | {"peft_type": "LORA"}))
        write(dreamsim.ADAPTER_FILE, safetensors.torch.save(seeded_state(adapter, {"lora_B": 0.5})))


def seed_cotracker2(weight: Weight, path: Path) -> None:
    """The motion's waves turn up to 970 radians a cell. At full weight, they would blow rounding up to whole pixels."""
    state = seeded_state(cotracker2.layout(weight.architecture), {"flow_head": 0.05})
    state["updateformer.input_transform.weight"][:, 2 : 2 + 2 * cotracker2.WAVES] *= 0.01
    torch.save(state, path)


def seed_table(weight: Weight, path: Path) -> None:
    """Like the real tables, it has 101 points that rise from 0 to 1, steeply at first."""
    path.write_text(yaml.safe_dump({step / 100: (step / 100) ** 0.25 for step in range(101)}))


SEEDERS = {"cotracker2": seed_cotracker2, "dreamsim": seed_dreamsim, "score_table": seed_table}
_TOWER = {"width": 32, "depth": 2, "heads": 2}  # DreamSim's first tower is the file of `dino`, so they agree.
SMALL = {
    "cotracker2": {"size": [64, 48], "depth": 1, "iterations": 1},
    "dino": _TOWER,
    "dinov2": _TOWER,
    "dreamsim": _TOWER | {"embedding": 16},
}
