"""WorldAtlas's procedures on stock libraries, since its own package is not on PyPI.

Each factory takes weight files by role and returns a function from a case to its raw value.
"""

import statistics
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np
import open_clip
import torch
import torch.nn.functional as F
from PIL import Image
from torchvision import transforms

from benchmarks.peers import sam2_peer, sea_raft_peer
from benchmarks.peers.vbench_peer import Scorer, Weights, load_clip
from harness.inputs.frames import Mask, Pixels

_CLIP_NORMALISATION = transforms.Normalize(open_clip.OPENAI_DATASET_MEAN, open_clip.OPENAI_DATASET_STD)


def read_video(path: Path) -> tuple[list[Pixels], float]:
    capture, frames = cv2.VideoCapture(str(path)), []
    while (read := capture.read())[0]:
        frames.append(cv2.cvtColor(read[1], cv2.COLOR_BGR2RGB))
    return frames, capture.get(cv2.CAP_PROP_FPS)


@contextmanager
def clip_files(video: Path) -> Iterator[list[Path]]:
    """Two-second clips as mp4v files."""
    frames, fps = read_video(video)
    length = min(round(2 * fps), len(frames))
    starts = sorted({*range(0, len(frames) - length + 1, length), len(frames) - length})
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, f"{start}.mp4") for start in starts]
        for start, path in zip(starts, paths, strict=True):
            writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"mp4v"), fps, frames[0].shape[1::-1])
            for frame in frames[start : start + length]:
                writer.write(cv2.cvtColor(frame, cv2.COLOR_RGB2BGR))
            writer.release()
        yield paths


def over_clips(score: Scorer) -> Scorer:
    def mean(video: Path) -> float:
        with clip_files(video) as clips:
            return statistics.fmean(map(score, clips))

    return mean


def background_consistency(weights: Weights, device: torch.device) -> Scorer:
    model = load_clip("ViT-B-32-quickgelu", weights["encoder"], device)
    preprocess = open_clip.image_transform(224, is_train=False)

    @torch.no_grad()
    def score(video: Path) -> float:
        frames, _ = read_video(video)
        indices = np.unique(np.linspace(0, len(frames) - 1, min(12, len(frames))).round().astype(int))
        pixels = torch.stack([preprocess(Image.fromarray(frames[index])) for index in indices])
        vectors = model.encode_image(pixels.to(device), normalize=True)
        return float((vectors[1:] * vectors[:-1]).sum(dim=1).mean())

    return score


def aesthetic_quality(weights: Weights, device: torch.device) -> Scorer:
    scores = aesthetic_scores(weights, device)
    return lambda video: statistics.fmean(scores(read_video(video)[0]))


def aesthetic_scores(weights: Weights, device: torch.device) -> Callable[[list[Pixels]], list[float]]:
    """pyiqa's `laion_aes`, with open_clip's copy of the same encoder."""
    model = load_clip("ViT-L-14-quickgelu", weights["aesthetic_encoder"], device)
    head = list(torch.load(weights["aesthetic_head"], map_location=device, weights_only=True).values())
    resize = transforms.Resize(224, transforms.InterpolationMode.BICUBIC, antialias=True)
    preprocess = transforms.Compose([resize, transforms.CenterCrop(224), _CLIP_NORMALISATION])

    @torch.no_grad()
    def scores(pictures: list[Pixels]) -> list[float]:
        frames = torch.from_numpy(np.stack(pictures)).permute(0, 3, 1, 2)
        values = torch.cat(
            [
                model.encode_image(preprocess(batch.to(device) / 255), normalize=True)
                for batch in frames.split(8)
            ]
        )
        for weight, bias in zip(head[::2], head[1::2], strict=True):
            values = F.linear(values, weight, bias)
        return (values / 10).clamp(0, 1).flatten().tolist()

    return scores


def motion_accuracy(weights: Weights, device: torch.device) -> Callable[[Path, Mask], float]:
    """From a video with even sides and its aligned first-frame masks."""
    track = sam2_peer.load(weights["tracker"], "sam2.1_hiera_b+", device=str(device))
    flow = sea_raft_peer.load(weights["flow"], str(device))
    on_gpu = device.type == "cuda"

    def score(video: Path, prompts: Mask) -> float:
        frames, _ = read_video(video)
        with torch.autocast(device.type, torch.bfloat16, on_gpu):
            masks = track(frames, prompts)
        values = []
        for first, second, objects in zip(frames, frames[1:], masks, strict=False):
            region = cv2.dilate(objects.any(axis=0).astype(np.uint8), np.ones((21, 21), np.uint8)) > 0
            pair = torch.from_numpy(np.stack([first, second])).to(device).permute(0, 3, 1, 2).float()
            with torch.autocast(device.type, torch.float16 if on_gpu else None, on_gpu):
                small = flow(*F.interpolate(pair, scale_factor=0.5, mode="bilinear").split(1))
            speed = (
                2 * F.interpolate(small.float(), region.shape, mode="bilinear")[0].norm(dim=0).cpu().numpy()
            )
            values.append(float(speed[region].max() - speed[~region].max()))
        return statistics.fmean(values)

    return score
