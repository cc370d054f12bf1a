"""VBench-I2V's own scoring functions, with the `dreamsim` package and Meta's CoTracker2, loaded once."""

import sys
import tempfile
import zipfile
from collections.abc import Callable, Mapping
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any
from unittest import mock

import torch
from safetensors.torch import load_file
from torchvision.transforms import Resize

from benchmarks.peers import vbench_peer
from harness.inputs.case import Case
from harness.protocol.folder import Protocol

Files = Mapping[str, Path]
# This is torchvision's default before 0.17, which the board's numbers have: tensors are not antialiased.
OLD_RESIZE = partial(Resize, antialias=None)


def original(name: str) -> Any:
    """A module of VBench-I2V. Its wheel lacks the code that draws tracks, which no score needs."""
    vbench_peer._module("utils")
    sys.modules.setdefault("vbench2_beta_i2v.third_party.cotracker.utils.visualizer", mock.Mock())
    vars(import_module("vbench2_beta_i2v.utils"))["Resize"] = OLD_RESIZE
    return import_module(f"vbench2_beta_i2v.{name}")


def load_dreamsim(files: Files, device: torch.device) -> Any:
    """The package's own loader on the unpacked archive. Its copy of Meta's ViT replaces the one from torch's hub."""
    vbench_peer._module("utils")
    dino = import_module("dreamsim.feature_extraction.vision_transformer").vit_base(patch_size=16)
    dino.load_state_dict(load_file(files["subject_encoder"]))
    with (
        tempfile.TemporaryDirectory() as folder,
        zipfile.ZipFile(files["dreamsim"]) as archive,
        mock.patch("torch.hub.load", return_value=dino),
        mock.patch("torch.hub.set_dir"),
    ):
        archive.extractall(folder)
        return import_module("dreamsim").dreamsim(pretrained=True, device=device, cache_dir=folder)[0]


def load_cotracker2(path: Path, device: torch.device) -> Any:
    from benchmarks.peers.vmbench_peer import port

    return port("cotracker.predictor").CoTrackerPredictor(path, v2=True, window_len=8).to(device)


def i2v_subject(protocol: Protocol, files: Files, device: torch.device) -> Callable[[Case], float]:
    model = vbench_peer._dino(files["subject_encoder"], device)
    return partial(_against_image, original("i2v_subject").i2v_subject, model, device)


def i2v_background(protocol: Protocol, files: Files, device: torch.device) -> Callable[[Case], float]:
    model = load_dreamsim(files, device)
    return partial(_against_image, original("i2v_background").i2v_background, model, device)


@torch.no_grad()
def _against_image(score: Callable[..., Any], model: Any, device: torch.device, case: Case) -> float:
    return float(score(model, [(str(case.path("source_image")), str(case.path("video")))], device)[0])


def camera_predictor(tracker: Any, device: torch.device) -> Any:
    """VBench's `CameraPredict`, whose `model` is this tracker."""
    with mock.patch("torch.hub.load", return_value=tracker):
        return original("camera_motion").CameraPredict(device, {"repo": None, "model": None})


def camera_motion(protocol: Protocol, files: Files, device: torch.device) -> Callable[[Case], float]:
    camera = camera_predictor(load_cotracker2(files["camera_tracker"], device), device)
    move_named = original("camera_motion").get_type
    return lambda case: float(
        move_named(f"camera {case.fields['camera_motion']}") in camera.predict(str(case.path("video")))
    )


PEERS = {
    "vbench_i2v_subject": i2v_subject,
    "vbench_i2v_background": i2v_background,
    "vbench_camera_motion": camera_motion,
}
