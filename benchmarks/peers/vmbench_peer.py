"""VMBench's procedure on stock parts: transformers, sam2, pyiqa, rtmlib, and the ports in the ayase package.

The released code needs mmcv and compiled operators. Like it, this shares no work between masks, windows or views.
"""

import functools
import importlib
import itertools
import json
import sys
import types
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any
from unittest import mock

import cv2
import numpy as np
import torch
import transformers
from PIL import Image
from pyiqa.archs.q_align import modeling_mplug_owl2 as owl
from safetensors.torch import load_file
from sam2.sam2_image_predictor import SAM2ImagePredictor
from sentencepiece import SentencePieceProcessor
from torchvision.transforms import functional as transforms

from benchmarks.peers import rtmlib_peer, sam2_peer
from benchmarks.peers.install import PEERS, make_importable
from harness.inputs.cases_file import read_cases
from harness.networks import q_align
from harness.protocol.folder import Protocol

IMAGENET = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


def port(name: str) -> Any:
    """One of ayase's ports, without the rest of that package and its dependencies."""
    make_importable()
    for package in ("ayase", "ayase.vendor", "ayase.vendor.videomae", "ayase.vendor.cotracker"):
        sys.modules.setdefault(package, types.ModuleType(package)).__path__ = [
            str(PEERS.joinpath(*package.split(".")))
        ]
    return importlib.import_module(f"ayase.vendor.{name}")


class Peer:
    """Under the rules of `vmbench_v1`."""

    def __init__(self, protocol: Protocol, files: Mapping[str, Path], device: str) -> None:
        self.files, self.device, self.protocol = files, device, protocol
        self.architectures = {
            role: weight.architecture for role, weight in protocol.definition.weights.items()
        }
        config = transformers.GroundingDinoConfig.from_json_file(files["detector_config"])
        self.detector = self._pretrained(transformers.GroundingDinoForObjectDetection, config, "detector")
        words = files["detector_vocabulary"].read_text().splitlines()
        self.words = transformers.BertTokenizer({word: number for number, word in enumerate(words)})
        config = transformers.SamConfig(**self.architectures["segmenter"]["config"])
        self.sam = self._pretrained(transformers.SamModel, config, "segmenter")
        self.points = port("cotracker.predictor").CoTrackerPredictor(files["point_tracker"]).to(device)
        tracker = self.architectures["tracker"]
        self.video_sam = sam2_peer.build_predictor(
            files["tracker"], tracker["config"], tracker["image_size"], device, True
        )
        self.video_sam.fill_hole_area = 0
        self.pose = rtmlib_peer.pose_finder(files["person_detector"], files["pose"])
        self.amplitude = 0.0  # of the latest video
        self.qualities: list[float] = []

    def _pretrained(self, kind: Any, config: Any, role: str) -> Any:
        return (
            kind.from_pretrained(None, config=config, state_dict=load_file(self.files[role]))
            .to(self.device)
            .eval()
        )

    def boxes(self, frame: np.ndarray, noun: str) -> torch.Tensor:
        sides = self.architectures["detector"]
        short, long = sorted(frame.shape[:2])
        side = min(sides["short_side"], round(sides["max_side"] * short / long))
        pixels = transforms.normalize(
            transforms.to_tensor(transforms.resize(Image.fromarray(frame), side)), *IMAGENET
        )
        text = self.words(f"{noun.lower()}.", return_tensors="pt").to(self.device)
        found = self.detector(pixel_values=pixels[None].to(self.device), **text)
        kept = found.pred_boxes[0][found.logits[0].sigmoid().amax(1) > 0.25].cpu()
        return transformers.image_transforms.center_to_corners_format(kept) * torch.tensor(
            frame.shape[1::-1] * 2
        )

    def tracks(
        self, frames: np.ndarray, mask: Any, grid: int, start: int
    ) -> tuple[torch.Tensor, torch.Tensor]:
        video = torch.from_numpy(frames).to(self.device).permute(0, 3, 1, 2)[None].float()
        region = torch.as_tensor(mask, device=self.device).float()[None, None]
        return self.points(
            video, segm_mask=region, grid_size=grid, grid_query_frame=start, backward_tracking=True
        )

    def grid(self, metric: str) -> int:
        return self.protocol.metrics[f"vmbench_{metric}"].settings["tracking"]["grid"]

    def perceptible_amplitude(self, frames: np.ndarray, noun: str, fps: float) -> float:
        rules, boxes = port("vmbench.perceptible_amplitude_utils"), self.boxes(frames[0], noun)
        subject = np.zeros(frames.shape[1:3], bool)
        if len(boxes):
            side = self.sam.config.vision_config.image_size
            pictures = transformers.SamImageProcessorPil(
                size={"longest_edge": side}, pad_size={"height": side, "width": side}
            )
            processor = transformers.SamProcessor(pictures)
            given = processor(frames[0], input_boxes=[boxes.tolist()], return_tensors="pt").to(self.device)
            found = self.sam(
                given["pixel_values"], input_boxes=given["input_boxes"].float(), multimask_output=False
            )
            sizes = given["original_sizes"], given["reshaped_input_sizes"]
            subject = pictures.post_process_masks(found.pred_masks.cpu(), *sizes)[0].any(0)[0].numpy()
        motions = [
            rules.calculate_motion_degree(
                self.tracks(frames, region, self.grid("perceptible_amplitude"), 0)[0], *frames.shape[2:0:-1]
            )
            for region in (subject, ~subject)
        ]
        self.amplitude = rules.combine_subject_background(*motions, len(boxes) > 0)
        return self.amplitude

    def temporal_coherence(self, frames: np.ndarray, noun: str, fps: float) -> float:
        image_sam, step = SAM2ImagePredictor(self.video_sam), int(fps) - 1
        image_sam._bb_feat_sizes = [(self.video_sam.image_size // stride,) * 2 for stride in (4, 8, 16)]
        state = sam2_peer.open_video(self.video_sam, frames)
        carried, issued, present, first = {}, 0, [], {}
        for key in range(0, len(frames), step):
            seen = cv2.imdecode(cv2.imencode(".jpg", frames[key][..., ::-1])[1], cv2.IMREAD_COLOR_RGB)
            boxes, current = self.boxes(seen, noun), carried
            if len(boxes):
                image_sam.set_image(seen)
                masks = (
                    image_sam.predict(box=boxes.numpy(), multimask_output=False)[0].reshape(
                        -1, *seen.shape[:2]
                    )
                    > 0
                )
                current = {}
                for mask in filter(np.any, masks):
                    same = [
                        each
                        for each, old in carried.items()
                        if (mask & old).sum() > 0.75 * (mask | old).sum()
                    ]
                    issued += not same
                    current[same[0] if same else issued] = mask
            present.append(set(current))
            if current:
                self.video_sam.reset_state(state)
                for each, mask in current.items():
                    self.video_sam.add_new_mask(state, key, each, mask)
                for _, ids, logits in self.video_sam.propagate_in_video(state, key, step):
                    carried = dict(zip(ids, (logits[:, 0] > 0).cpu().numpy(), strict=True))
                    first = {each: (key, mask) for each, mask in carried.items()} | first
        faults = sum(
            not self._excused(frames, kind, *first[each])
            for before, after in itertools.pairwise(present)
            for kind, changed in (("vanish", before - after), ("emerge", after - before))
            for each in changed
        )
        return 1 - faults / (2 * issued or 1)

    def _excused(self, frames: np.ndarray, kind: str, start: int, mask: np.ndarray) -> bool:
        tracks = self.tracks(frames, mask, self.grid("temporal_coherence"), start)
        return not tracks[0].shape[2] or is_excused(kind, *tracks, start, frames.shape[2:0:-1])

    def object_integrity(self, frames: np.ndarray, noun: str, fps: float) -> float:
        return integrity_of([self.pose(frame) for frame in frames])


def is_excused(
    kind: str, places: torch.Tensor, visible: torch.Tensor, start: int, size: tuple[int, ...]
) -> bool:
    rules = port("vmbench.temporal_coherence_utils")
    tests = (getattr(rules, f"is_{name}_{kind}")(places, visible, start, *size) for name in ("edge", "small"))
    return any(tests) or getattr(rules, f"is_{kind}_detect_error")(places, visible, start)


def integrity_of(poses: Any) -> float:
    rules = port("vmbench.pose_utils")
    frames = [
        {"instances": [{"keypoints": pose[:, :2].tolist(), "keypoint_scores": pose[:, 2].tolist()}]}
        for pose in poses
    ]
    return (rules.analyze_lengths_over_time(frames)[1] + rules.analyze_joint_angles(frames)[1]) / 2


def commonsense(peer: Peer) -> Callable[..., float]:
    config, side = (
        peer.architectures["classifier"]["config"],
        peer.architectures["classifier"]["config"]["image_size"],
    )
    model = port("videomae.modeling_finetune").VisionTransformer(
        side,
        config["patch_size"],
        num_classes=5,
        embed_dim=config["hidden_size"],
        depth=config["num_hidden_layers"],
        num_heads=config["num_attention_heads"],
        mlp_ratio=config["intermediate_size"] / config["hidden_size"],
        qkv_bias=True,
        norm_layer=functools.partial(torch.nn.LayerNorm, eps=1e-6),
    )
    model.load_state_dict(torch.load(peer.files["classifier"])["module"])
    model.to(peer.device).eval()

    def score(frames: np.ndarray, noun: str, fps: float) -> float:
        sampled = [*frames[::4], *[frames[::4][-1]] * (16 - len(frames[::4]))]
        size = [int(side * each / min(frames.shape[1:3])) for each in frames.shape[2:0:-1]]
        resized = torch.from_numpy(np.stack([cv2.resize(frame, size) for frame in sampled])).permute(
            0, 3, 1, 2
        )
        video = transforms.normalize(resized / 255, *IMAGENET).transpose(0, 1).to(peer.device)
        views = (
            video.narrow(1, int(clip * (len(sampled) - 16) / 9), 16).narrow(
                3 - int(np.argmax(size)), int(crop * (max(size) - side) / 2), side
            )
            for clip in range(10)
            for crop in range(3)
        )
        with torch.autocast(peer.device.partition(":")[0], enabled=peer.device != "cpu"):
            probabilities = torch.cat([model(view[None]).float().softmax(1) for view in views]).mean(0)
        return float(probabilities.cpu() @ torch.linspace(0, 1, 5))

    return score


def smoothness(peer: Peer) -> Callable[..., float]:
    config = owl.MPLUGOwl2Config(**json.loads(peer.files["rater_config"].read_text()))
    with (
        mock.patch.object(owl, "LlamaTokenizer"),
        mock.patch.object(owl, "CLIPImageProcessor"),
    ):  # they ask the hub
        model = owl.MPLUGOwl2LlamaForCausalLM(config)
    q_align.restore_mask_helper(model.model.visual_abstractor)
    model.load_state_dict(torch.load(peer.files["rater"]) | torch.load(peer.files["rater_second_shard"]))
    model.to(peer.device, torch.float32 if peer.device == "cpu" else torch.float16).eval()
    pieces, side = (
        SentencePieceProcessor(str(peer.files["rater_tokenizer"])),
        config.visual_config["visual_model"]["image_size"],
    )
    before, after = pieces.encode(
        ["USER: How would you rate the quality of this video?\n", "\nASSISTANT: The quality of the video is"]
    )
    prompt = torch.tensor([[pieces.bos_id(), *before, owl.IMAGE_TOKEN_INDEX, *after]], device=peer.device)
    levels = [ids[0] for ids in pieces.encode(["excellent", "good", "fair", "poor", "bad"])]
    processor = transformers.CLIPImageProcessorPil(size={"shortest_edge": side}, crop_size=side)
    rules = port("vmbench.motion_smoothness_utils")

    def score(frames: np.ndarray, noun: str, fps: float) -> float:
        squares = (
            [owl.expand2square(each, (122, 116, 104)) for each in window]
            for window in rules.sliding_window_groups(list(frames), 3)
        )
        windows = [
            processor(each, return_tensors="pt")["pixel_values"].to(peer.device, model.dtype)
            for each in squares
        ]
        logits = model(prompt.repeat(len(windows), 1), images=windows, use_cache=False)["logits"][
            :, -1, levels
        ]
        peer.qualities = (logits.softmax(-1) @ torch.linspace(1, 0, 5).to(logits)).tolist()
        threshold = rules.set_threshold(peer.amplitude)
        return 1 - len(rules.get_artifacts_frames(peer.qualities, threshold)) / len(frames)

    return score


def scorers(peer: Peer) -> dict[str, Callable[[Path], float]]:
    """From a cases file with one case to its raw value. Smoothness must come after amplitude."""

    def on_cases(score: Callable[..., float], cases: Path) -> float:
        (case,) = read_cases(cases, cases.parent)
        capture = cv2.VideoCapture(str(case.path("video")))
        frames = [capture.read()[1][..., ::-1] for _ in range(int(capture.get(cv2.CAP_PROP_FRAME_COUNT)))]
        with torch.inference_mode():
            return float(score(np.stack(frames), case.fields["subject_noun"], capture.get(cv2.CAP_PROP_FPS)))

    named = {"commonsense_adherence": commonsense(peer)}
    named |= {
        name: getattr(peer, name)
        for name in ("object_integrity", "perceptible_amplitude", "temporal_coherence")
    }
    named["motion_smoothness"] = smoothness(peer)
    return {f"vmbench_{name}": functools.partial(on_cases, score) for name, score in named.items()}
