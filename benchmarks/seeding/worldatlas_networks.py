"""Untrained files in the layouts of VGG19, BRISQUE, VFIMamba, LPIPS and TransNetV2."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch

from harness.networks import brisque, lpips, transnet, vfimamba, vgg
from harness.networks.checkpoint import State
from harness.networks.seeded import seeded_state
from harness.protocol.definition import Weight

_RECTIFIED = {"weight": math.sqrt(2)}  # This makes up for the half that each ReLU removes.
# The scans get a say, the flows stay at a few pixels, and the U-Net's correction at a few levels.
_VFIMAMBA_GAINS = {
    "x_proj_weight": 20,
    "dt_projs_weight": 20,
    "lastconv": 0.05,
    "conv.2.0.": 0.3,
    "unet.conv.": 0.01,
}


def _with_classifier(state: State, numbers: tuple[int, int, int], inputs: int) -> State:
    """Nothing reads the classifier, so each of its tensors is one stored zero."""
    widths = (inputs, 4096, 4096, 1000)
    for number, before, after in zip(numbers, widths, widths[1:], strict=False):
        for name, shape in (("weight", (after, before)), ("bias", (after,))):
            state[f"classifier.{number}.{name}"] = torch.zeros(()).expand(shape)
    return state


def _vgg(weight: Weight, path: Path) -> None:
    state = _with_classifier(
        seeded_state(vgg.layout(weight.architecture), _RECTIFIED), (0, 3, 6), 512 * 7 * 7
    )
    torch.save(state, path, _use_new_zipfile_serialization=False)


def _alexnet(weight: Weight, path: Path) -> None:
    layout = {name: shape for name, shape in lpips.layout(weight.architecture).items() if "features" in name}
    torch.save(_with_classifier(seeded_state(layout, _RECTIFIED), (1, 4, 6), 256 * 6 * 6), path)


def _lpips_heads(owner: Weight, path: Path) -> None:
    """The trained heads have no negative weight either."""
    layout = {
        name: shape for name, shape in lpips.layout(owner.architecture).items() if name.startswith("lin")
    }
    state = {name: tensor.abs() for name, tensor in seeded_state(layout).items()}
    torch.save(state, path, _use_new_zipfile_serialization=False)


def _brisque(weight: Weight, path: Path) -> None:
    """Ordinary frames get scores between 30 and 80, where the gate is not flat."""
    coefficients, vectors = seeded_state(brisque.layout(weight.architecture)).values()
    pair = (10 * (coefficients - coefficients.mean()) - 165 / len(coefficients), 2 * vectors - 0.3)
    torch.save(pair, path, _use_new_zipfile_serialization=False)


def vfimamba_state(architecture: Mapping[str, Any]) -> State:
    """The scans' rates and steps are as at the start of training, so a state lasts for up to a thousand steps."""
    state = seeded_state(vfimamba.layout(architecture), _VFIMAMBA_GAINS)
    for name, tensor in state.items():
        if name.endswith("A_logs"):
            tensor += torch.arange(1, tensor.shape[1] + 1).log()
        elif name.endswith("dt_projs_bias"):
            tensor += torch.linspace(-7, -2, tensor.shape[1])
        elif name.endswith(("Ds", "skip_scale", "skip_scale2")):
            tensor += 0.3 if name.endswith("Ds") else 0.8
    return state


def _vfimamba(weight: Weight, path: Path) -> None:
    torch.save(
        {f"module.{name}": tensor for name, tensor in vfimamba_state(weight.architecture).items()}, path
    )


def tensorflow_data(state: State) -> bytes:
    """The values, and then the names as the fields of TensorFlow's object graph that hold them."""
    values = (tensor.numpy().astype("<f4").tobytes() for tensor in state.values())
    return b"".join([*values, *(b"\x12%c%s\x1a" % (len(name), name.encode()) for name in state)])


def _transnet(weight: Weight, path: Path) -> None:
    state = seeded_state(transnet.layout(weight.architecture))
    for name, tensor in state.items():
        if name.endswith("kernel"):  # TensorFlow has a kernel's outputs last.
            tensor *= math.sqrt(tensor.shape[-1] / len(tensor))
        elif name.endswith("moving_variance"):
            tensor += 1
    state["TransNet/dense_1/bias"] -= 2  # Few frames are cuts.
    path.write_bytes(tensorflow_data(state))


SEEDERS = {
    "brisque": _brisque,
    "lpips": _alexnet,
    "lpips_heads": _lpips_heads,
    "transnet": _transnet,
    "vfimamba": _vfimamba,
    "vgg": _vgg,
}
SMALL = {
    "lpips": {"widths": [8, 8, 8, 8, 8]},
    "transnet": {"filters": [1, 1, 2], "similarity_width": 8, "hidden": 16},
    "vfimamba": {"width": 4, "depths": [1, 1, 1, 1, 1]},
    "vgg": {"stages": [[4, 4], [8, 8], [8]]},
}
