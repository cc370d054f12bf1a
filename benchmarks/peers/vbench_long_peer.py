"""VBench-Long's own clip splitting and slow-fast consistency, with models loaded once."""

import json
import sys
import tempfile
from collections.abc import Callable, Mapping
from functools import partial
from importlib import import_module
from pathlib import Path
from types import SimpleNamespace
from typing import Any
from unittest import mock

import av
import torch
import torch.nn.functional as F
import torchvision
import transformers
import yaml
from safetensors.torch import load_file
from torch import Tensor

from benchmarks.peers import vbench_peer
from benchmarks.peers.vbench_i2v_peer import OLD_RESIZE, load_dreamsim
from harness.inputs.case import Case
from harness.protocol.folder import Protocol

Files = Mapping[str, Path]
# The original's own settings file is not in its wheel.
_SHARES = {f"w_{part}_{kind}": 0.5 for part in ("inclip", "clip2clip") for kind in ("sb", "bg")}


def write_video(path: str, frames: Tensor, fps: int, options: Mapping[str, str] | None = None) -> None:
    """What torchvision's writer did before it was retired: libx264 through PyAV, with every default."""
    with av.open(path, "w") as container:
        stream = container.add_stream("libx264", fps, dict(options or {}))
        _, stream.height, stream.width, _ = frames.shape
        stream.pix_fmt = "yuv420p"
        for pixels in frames.to(torch.uint8).contiguous().numpy():
            container.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, "rgb24")))
        container.mux(stream.encode())


def original(name: str) -> Any:
    """A module of VBench-Long. It imports a detector of scene cuts, which the board does not use."""
    vbench_peer._module("utils")
    for unused in ("scenedetect", "scenedetect.detectors", "scenedetect.video_splitter", "moviepy.editor"):
        sys.modules.setdefault(unused, mock.Mock())
    with mock.patch.object(torchvision.io, "write_video", write_video, create=True):
        module, utils = (import_module(f"vbench2_beta_long.{each}") for each in (name, "utils"))
    vars(utils)["transforms"] = SimpleNamespace(**vars(torchvision.transforms) | {"Resize": OLD_RESIZE})
    return module


def load_dinov2(path: Path, device: torch.device) -> Callable[[Tensor], Tensor]:
    """transformers' DINOv2, resampling its positions as Meta's code does, which is what VBench runs."""
    config = transformers.Dinov2Config(image_size=518)
    model: Any = transformers.Dinov2Model.from_pretrained(None, config=config, state_dict=load_file(path))
    model, side = model.to(device).eval(), config.image_size // config.patch_size

    def positions(_: Tensor, height: int, width: int) -> Tensor:
        first, grid = model.embeddings.position_embeddings.split([1, side * side], dim=1)
        factors = [(each // config.patch_size + 0.1) / side for each in (height, width)]
        resized = F.interpolate(grid.mT.unflatten(2, (side, side)), scale_factor=factors, mode="bicubic")
        return torch.cat([first, resized.flatten(2).mT], dim=1)

    model.embeddings.interpolate_pos_encoding = positions
    return lambda images: model(images).pooler_output


def subject_consistency(protocol: Protocol, files: Files, device: torch.device) -> Callable[[Case], float]:
    module = original("subject_consistency")
    models = {
        "dino": vbench_peer._dino(files["subject_encoder"], device),
        "dinov2_vitb14": load_dinov2(files["subject_across_encoder"], device),
    }
    hub = mock.patch("torch.hub.load", lambda model, **_: SimpleNamespace(to=lambda _: models[model]))
    options = {"sb_clip2clip_feat_extractor": "dinov2", "sb_mapping_file_path": files["subject_table"]}
    compute = partial(
        module.compute_long_subject_consistency,
        device=device,
        submodules_list={"model": "dino", "read_frame": False},
        **options,
    )
    return hub(partial(_score, "subject_consistency", compute))


def background_consistency(protocol: Protocol, files: Files, device: torch.device) -> Callable[[Case], float]:
    module = original("background_consistency")
    clip = vbench_peer.load_clip("ViT-B-32-quickgelu", files["background_encoder"], device)
    dreamsim = load_dreamsim(files, device)
    module.dreamsim = lambda **_: (dreamsim, None)
    loader = mock.patch.object(module.clip, "load", lambda *_, **__: (clip, None), create=True)
    options = {"bg_clip2clip_feat_extractor": "dreamsim", "bg_mapping_file_path": files["background_table"]}
    compute = partial(
        module.compute_long_background_consistency, device=device, submodules_list=[None, False], **options
    )
    return loader(partial(_score, "background_consistency", compute))


def split(video: Path, folder: Path, seconds: int) -> list[Path]:
    """The original's clips of a video, written under `folder`. It reads meaning into their names."""
    (link := folder / "video-0.mp4").symlink_to(video.resolve())
    clips = original("utils").split_video_into_clips(str(link), str(folder / "split_clip"), seconds)
    return sorted(Path(clips).iterdir())


@torch.no_grad()
def _score(dimension: str, compute: Callable[..., tuple[float, object]], case: Case) -> float:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        clips = split(case.path("video"), folder, int(case.fields.get("clip_seconds", 2)))
        listing = [{"prompt_en": "video", "dimension": [dimension], "video_list": list(map(str, clips))}]
        (folder / "info.json").write_text(json.dumps(listing))
        (folder / "shares.yaml").write_text(yaml.safe_dump(_SHARES))
        return compute(folder / "info.json", slow_fast_eval_config=folder / "shares.yaml", dev_flag=True)[0]


PEERS = {
    "long:vbench_subject_consistency": subject_consistency,
    "long:vbench_background_consistency": background_consistency,
}
