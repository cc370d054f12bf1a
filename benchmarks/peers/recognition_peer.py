"""VBench's own `scene` and `human_action`, with their models loaded once."""

import contextlib
import functools
import io
import sys
import tempfile
from collections.abc import Callable, Mapping
from importlib import import_module
from pathlib import Path
from typing import Any
from unittest import mock

import torch

from benchmarks.peers.legacy import LegacyPeer
from benchmarks.peers.vbench_peer import _module
from harness.inputs.case import Case
from harness.protocol.folder import Protocol

Files = Mapping[str, Path]


def load_captioner(architecture: Mapping[str, Any], files: Files, device: torch.device) -> LegacyPeer:
    return LegacyPeer(
        "tag2text_script",
        checkpoint=files["captioner"],
        vocabulary=files["bert_vocabulary"],
        device=str(device),
        architecture=architecture,
    )


def scene(protocol: Protocol, files: Files, device: torch.device) -> Callable[[Case], float]:
    peer = load_captioner(protocol.definition.weights["captioner"].architecture, files, device)
    return lambda case: float(peer(video=case.path("video"), wanted=case.fields["scene"])["value"])


class ActionPeer:
    """timm's factory no longer builds UMT, so `model` comes from the original's constructor."""

    def __init__(self, architecture: Mapping[str, Any], checkpoint: Path, device: torch.device) -> None:
        # UMT's training code imports a function that it never calls, from a module that NumPy 2 has dropped.
        sys.modules.setdefault("numpy.lib.function_base", mock.Mock(spec=["disp"]))
        self._module, self._device, config = _module("human_action"), device, architecture["config"]
        source = import_module("vbench.third_party.umt.models.modeling_finetune")
        with contextlib.redirect_stdout(io.StringIO()):
            self.model = source.VisionTransformer(
                patch_size=config["patch_size"],
                embed_dim=config["hidden_size"],
                depth=config["num_hidden_layers"],
                num_heads=config["num_attention_heads"],
                qkv_bias=True,
                norm_layer=functools.partial(torch.nn.LayerNorm, eps=1e-6),
                num_classes=400,
                all_frames=16,
                tubelet_size=1,
            )
        report = self.model.load_state_dict(torch.load(checkpoint, map_location="cpu"), strict=False)
        if report.missing_keys != ["pos_embed"] or report.unexpected_keys:
            raise ValueError(f"the file does not fit VBench's UMT: {report}")
        self.model.eval().to(device)

    def __call__(self, video: Path, prompt: str) -> float:
        """VBench reads the label from the video's name."""
        with (
            tempfile.TemporaryDirectory() as folder,
            mock.patch.object(self._module, "create_model", return_value=self.model),
            mock.patch.object(torch, "load", return_value={}),
        ):
            named = Path(folder, f"{prompt}-0{video.suffix}")
            named.symlink_to(video.absolute())
            return float(self._module.human_action(None, [str(named)], self._device)[0])


def human_action(protocol: Protocol, files: Files, device: torch.device) -> Callable[[Case], float]:
    role = "action_classifier"
    peer = ActionPeer(protocol.definition.weights[role].architecture, files[role], device)
    return lambda case: peer(case.path("video"), case.fields.get("action") or case.fields["prompt"])


PEERS = {"vbench_scene": scene, "vbench_human_action": human_action}
