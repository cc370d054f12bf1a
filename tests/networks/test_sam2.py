"""The tracker against the `sam2` package's own video predictor, with trained weights."""

from pathlib import Path

import numpy as np
import pytest
import torch
from huggingface_hub import hf_hub_download
from sam2.modeling.position_encoding import compute_axial_cis

from benchmarks.peers import sam2_peer
from harness.networks import sam2
from harness.networks.checkpoint import read_state
from harness.networks.kernels.routes import Route
from harness.networks.sam2 import recall
from harness.networks.seeded import seeded_state

CPU = torch.device("cpu")
TINY = {
    "config": "sam2.1_hiera_t",
    "image_size": 160,
    "mean": [0.485, 0.456, 0.406],
    "std": [0.229, 0.224, 0.225],
}


@pytest.fixture(autouse=True)
def inference():
    with torch.inference_mode():
        yield


@pytest.fixture(scope="module")
def weights():
    revision = "de431c4043854a71d8101e17995dfe596bf101a5"
    return Path(hf_hub_download("facebook/sam2.1-hiera-tiny", "model.safetensors", revision=revision))


@pytest.fixture(scope="module")
def tracker(weights):
    return sam2.load(read_state(weights, "safetensors"), TINY, CPU)


@pytest.fixture(scope="module")
def predictor(weights):
    return sam2_peer.build_predictor(weights, TINY["config"], TINY["image_size"])


def scene(frame_count):
    """A disc that stays in view and a square that leaves it, with their first masks."""
    rows, columns = np.mgrid[:90, :141]
    background = np.random.default_rng(0).integers(90, 130, (90, 141, 3), dtype=np.uint8)
    frames, masks = [], []
    for time in range(frame_count):
        disc = np.hypot(rows - 30, columns - 30 - 3 * time) < 17
        square = (abs(rows - 68) < 12) & (abs(columns - 90 - 7 * time) < 12)
        frame = background.copy()
        frame[disc], frame[square] = (230, 40, 30), (20, 60, 240)
        frames.append(frame)
        masks.append(np.stack([disc, square]))
    return frames, masks[0]


def stock_masks_and_logits(predictor, frames, prompts):
    state = sam2_peer.open_video(predictor, frames)
    for index, prompt in enumerate(prompts):
        predictor.add_new_mask(state, 0, index, prompt)
    masks = [logits[:, 0] > 0 for *_, logits in predictor.propagate_in_video(state)]
    outputs = [
        kinds["cond_frame_outputs"] | kinds["non_cond_frame_outputs"]
        for kinds in state["output_dict_per_obj"].values()
    ]
    return masks, [torch.cat([own[time]["pred_masks"] for own in outputs]) for time in range(len(frames))]


def assert_tracks_like_stock(tracker, predictor, frames, prompts):
    """Compares logits too: masks this clear would hide a wrong memory."""
    track = tracker.start(prompts, len(frames))
    for frame, masks, logits in zip(frames, *stock_masks_and_logits(predictor, frames, prompts), strict=True):
        assert (track.step(frame) ^ masks).sum() <= 1
        torch.testing.assert_close(track._predicted[1].logits, logits, atol=5e-3, rtol=0)
    return track


def test_frames_in_a_batch_have_the_features_that_they_have_alone(tracker):
    frames, _ = scene(3)
    for frame, features in zip(
        frames, tracker.encode_batch(list(map(torch.from_numpy, frames))), strict=True
    ):
        torch.testing.assert_close(features, tracker.encode(frame), atol=1e-4, rtol=1e-4)


def test_long_video_matches_stock_with_a_bounded_memory(tracker, predictor):
    track = assert_tracks_like_stock(tracker, predictor, *scene(20))
    assert (len(track._bank._maps), len(track._bank._pointers)) == (6, 15)
    assert (track._predicted[1].presence[:, 0] > 0).tolist() == [True, False]


@pytest.mark.parametrize("frame_count", [2, 4])
def test_short_video_with_one_object_and_a_larger_prompt(tracker, predictor, frame_count):
    frames, prompts = scene(frame_count)
    assert_tracks_like_stock(tracker, predictor, frames, prompts[:1].repeat(4, axis=1).repeat(3, axis=2))


def test_plain_kernels_match_stock_and_run_under_autocast(weights, predictor, monkeypatch):
    frames, prompts = scene(3)
    with monkeypatch.context() as patch:
        patch.setattr(torch.backends.mkldnn, "enabled", False)
        plain = sam2.load(read_state(weights, "safetensors"), TINY, CPU)
        assert_tracks_like_stock(plain, predictor, frames, prompts)
    exact, rounded = plain.start(prompts, 3), plain.start(prompts, 3)
    for frame in frames[:2]:
        expected = exact.step(frame)
        with torch.autocast("cpu", torch.bfloat16):
            assert (rounded.step(frame) ^ expected).sum() < 0.02 * expected.sum()


@pytest.mark.parametrize("sharpness", [1, 300], ids=["usual scores", "scores that overflow exp"])
def test_memory_read_by_rows_equals_the_plain_attention(sharpness, force_route, monkeypatch):
    monkeypatch.setattr(recall, "_MIN_ROW_TOKENS", 1)
    torch.manual_seed(0)
    key, turns = (torch.randn(256, 64) / 8, torch.randn(256)), compute_axial_cis(256, 5, 5)
    query, memory = sharpness * torch.randn(1, 25, 256), recall.Memory(*torch.randn(2, 2, 3 * 25 + 8, 64), 8)
    force_route(Route.PLAIN)
    expected = recall.Recall(key, turns)(query, memory)
    force_route(Route.AVX2)
    if sharpness == 1:
        monkeypatch.delattr(recall, "attend_with_one_head")
    torch.testing.assert_close(
        recall.Recall(key, turns)(query, memory), expected, atol=1e-5 * sharpness, rtol=0
    )


def test_image_features_match_stock_with_other_edge_windows(weights, predictor, route, monkeypatch):
    monkeypatch.setattr("harness.networks.sam2.image_encoder._CPU_TOKENS", 2048)  # The last piece is shorter.
    pixels = torch.randn(1, 3, 352, 352, generator=torch.Generator().manual_seed(0))
    tracker = sam2.load(read_state(weights, "safetensors"), TINY | {"image_size": 352}, CPU)
    expected = predictor.forward_image(pixels)["backbone_fpn"]
    torch.testing.assert_close(list(tracker._image_encoder(pixels)), expected, atol=1e-4, rtol=0)


@pytest.mark.parametrize(
    ("box", "points"),
    [((12, 12, 48, 48), []), (None, [(30, 30, True)]), ((12, 12, 48, 48), [(30, 30, True), (70, 20, False)])],
)
def test_segment_matches_stock(tracker, predictor, box, points):
    frames, prompts = scene(1)
    clicks = (
        {"points": [point[:2] for point in points], "labels": [point[2] for point in points]}
        if points
        else {}
    )
    *_, logits = predictor.add_new_points_or_box(
        sam2_peer.open_video(predictor, frames), 0, 0, box=box, **clicks
    )
    mask = tracker.segment(frames[0], box, points)
    assert (mask ^ (logits[0, 0] > 0).numpy()).sum() <= 1
    assert (mask ^ prompts[0]).sum() < 0.2 * prompts[0].sum()


def test_seeded_weights_give_masks_that_are_neither_empty_nor_full():
    frames, prompts = scene(3)
    state = seeded_state(sam2.layout(TINY))
    track = sam2.load(state, TINY, CPU).start(prompts, 3)
    for frame in frames:
        assert 0 < track.step(frame).float().mean() < 1


def test_bad_input_is_refused(tracker):
    frames, prompts = scene(1)
    with pytest.raises(ValueError, match="prompts"):
        tracker.start(prompts[:0], 2)
    with pytest.raises(ValueError, match="uint8"):
        tracker.start(prompts, 2).step(frames[0] / 255)
    with pytest.raises(ValueError, match="box or a point"):
        tracker.segment(frames[0], None, [])
    with pytest.raises(ValueError, match="multiple of 32"):
        sam2.layout(TINY | {"image_size": 250})
    with pytest.raises(ValueError, match="unknown"):
        sam2.layout(TINY | {"config": "sam2_hiera_t"})
    track = tracker.start(prompts, 1)
    track.step(frames[0])
    with pytest.raises(ValueError, match="more frames"):
        track.step(frames[0])


def test_weights_that_are_not_finite_are_refused(weights):
    state = read_state(weights, "safetensors") | {"no_object_pointer": torch.full((1, 256), torch.nan)}
    with pytest.raises(ValueError, match="no_object_pointer"):
        sam2.load(state, TINY, CPU)
