"""The metrics that read text, and perceptual quality, against their originals at the real architectures."""

import json
import math
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.torch import load_file

from benchmarks.peers import clip_peer
from benchmarks.stand_ins import stand_in
from harness.doctor.known_answers import known_answer
from harness.formats.published_clip import LTX2
from harness.inputs.cases_file import read_cases
from harness.networks.loaded import Network
from harness.protocol.shipped import load_protocol
from harness.weights.store import obtain
from tests.support.command import harness, in_process_of_its_own, rows_of, write_lines
from tests.support.videos import decoded, write_video

pytestmark = pytest.mark.parity
STYLES = ["Van Gogh style", "oil painting", "black and white", "pixel art", "in cyberpunk style"]


@pytest.fixture(scope="module")
def recorded(reference):
    values = json.loads((reference / "worldatlas_board.json").read_text())
    return {clip.stem: values[clip.stem] for clip in sorted((reference / "clips").iterdir())}


@pytest.fixture
def cases(reference, recorded, tmp_path):
    """The five clips, with their prompts. `edit` may change the lines of their cases file."""
    (tmp_path / "clips").mkdir()
    lines = []
    for (name, values), style in zip(recorded.items(), STYLES, strict=True):
        (tmp_path / "clips" / f"{name}.mp4").write_bytes((reference / "clips" / f"{name}.mp4").read_bytes())
        lines.append(
            {"sample_id": name, "video": f"{name}.mp4", "prompt": values["prompt"], "appearance_style": style}
        )
    return lambda edit=lambda lines: lines: write_lines(tmp_path / "clips" / "cases.jsonl", edit(lines))


def scored(protocol, cases, *metrics):
    """Each metric's rows. The run has a process of its own, so that its networks are gone before the peer's load."""
    result = cases.parent.with_name("result")
    chosen = [f"--metric={name}" for name in metrics]
    done = in_process_of_its_own("run", cases.parent, "--cases", cases, "-p", protocol, *chosen, "-o", result)
    assert done.returncode == 0, done.stderr
    return [rows_of(result, name) for name in metrics]


def peer_of(protocol, metric):
    protocol = load_protocol(protocol)
    files = {role: Path(obtain(weight).path) for role, weight in protocol.weights_for([metric]).items()}
    return clip_peer.PEERS[metric](protocol, files, "cpu")


def compare(metric, rows, peer, cases, tolerance):
    theirs = {case.sample_id: peer(case) for case in read_cases(cases, cases.parent)}
    ours = {name: row["raw"] for name, row in rows.items()}
    largest = max(abs(ours[name] - value) for name, value in theirs.items())
    print(f"{metric} {np.round(list(theirs.values()), 4)}: largest difference {largest:.1e}")
    assert ours == pytest.approx(theirs, abs=tolerance)
    assert np.ptp(list(theirs.values())) > 10 * tolerance  # A constant would not pass.


def test_appearance_style_on_trained_weights(cases):
    """The clips are cut to at most 12 frames, because the peer embeds the text again for each."""
    for clip in (file := cases()).parent.glob("*.mp4"):
        info, frames = decoded(clip)
        write_video(clip, frames[:: math.ceil(len(frames) / 12)], info.fps, crf="12")
    (rows,) = scored("vbench_v1", file, metric := "vbench_appearance_style")
    compare(metric, rows, peer_of("vbench_v1", metric), file, 1e-3)


@pytest.fixture(scope="module")
def viclip_protocol(tmp_path_factory):
    """ViCLIP as its training starts, from CLIP's trained ViT-L/14, but with seeded embeddings of time."""
    clip = load_file(obtain(load_protocol("vbench_quality_v1").definition.weights["aesthetic_encoder"]).path)
    state = {
        name.replace("visual.", "vision_encoder.") if "visual." in name else f"text_encoder.{name}": tensor
        for name, tensor in clip.items()
        if name != "logit_scale"
    }
    times = 0.02 * torch.randn(1, 8, 1024, generator=torch.Generator().manual_seed(0))
    state |= {
        "temp": torch.tensor(0.01),
        "vision_encoder.conv1.weight": clip["visual.conv1.weight"][:, :, None],
        "vision_encoder.temporal_positional_embedding": times,
        "text_encoder.positional_embedding": clip["positional_embedding"][:32],
    }
    folder = tmp_path_factory.mktemp("viclip")
    torch.save({"model": state}, file := folder / "viclip.pth")
    protocol = stand_in("vbench_v1", folder / "from_clip", files={"video_text_encoder": file})
    file.unlink()
    return protocol


def test_the_two_viclip_dimensions(viclip_protocol, cases, monkeypatch):
    file = cases(lambda lines: [*lines[:-1], lines[-1] | {"prompt": LTX2.prompt}])
    metrics = ("vbench_overall_consistency", "vbench_temporal_style")
    found = scored(viclip_protocol, file, *metrics)
    assert [row["details"]["unread_tokens"] > 0 for row in found[0].values()] == [False] * 4 + [True]
    # The peer's two functions share one model here, which answers equal pixels from memory.
    model = clip_peer.load_viclip(
        obtain(load_protocol(viclip_protocol).definition.weights["video_text_encoder"]).path, "cpu"
    )
    encode, answers = model.encode_vision, {}

    def remembering(pixels, test):
        if (key := pixels.numpy().tobytes()) not in answers:
            answers[key] = encode(pixels, test)
        return answers[key].clone()

    model.encode_vision = remembering
    monkeypatch.setattr(clip_peer, "load_viclip", lambda *_: model)
    for metric, rows in zip(metrics, found, strict=True):
        compare(metric, rows, peer_of(viclip_protocol, metric), file, 1e-3)


def test_the_doctor_passes_viclip_as_its_training_starts(viclip_protocol):
    weight = load_protocol(viclip_protocol).definition.weights["video_text_encoder"]
    passed, detail = known_answer("viclip", Network(weight, Path(obtain(weight).path), "cpu"))
    print(detail)
    assert passed


def test_prompt_alignment_on_trained_weights(cases, recorded):
    (rows,) = scored("worldatlas_board_v1", file := cases(), metric := "prompt_alignment")
    for name, row in rows.items():
        wanted = recorded[name][metric]
        assert row["details"]["frame_indices"] == wanted["anchor_frame_indices"]
        assert row["details"]["frame_scores"] == pytest.approx(wanted["frame_scores"], abs=2e-4)
    compare(f"recorded {metric}", rows, lambda case: recorded[case.sample_id][metric]["raw"], file, 2e-4)
    assert np.mean([row["score"] for row in rows.values()]) == pytest.approx(0.301120, abs=2e-4)
    first, *_ = read_cases(file, file.parent)
    assert peer_of("worldatlas_board_v1", metric)(first) == pytest.approx(
        rows[first.sample_id]["raw"], abs=2e-4
    )


def test_perceptual_quality_with_the_trained_resnet(reference, cases, tmp_path):
    """Only the learned prompts are seeded. Each clip is cut to one frame, at its own size."""
    harness("weights", "import", *(reference / "weights").iterdir())
    for clip in (file := cases()).parent.glob("*.mp4"):
        info, frames = decoded(clip)
        write_video(clip, [frames[len(frames) // 2]], info.fps, crf="12")
    protocol = stand_in("worldatlas_board_v1", tmp_path / "seeded_prompts", ["clip_iqa_prompts"])
    (rows,) = scored(protocol, file, metric := "perceptual_quality")
    assert all(0.01 < score < 0.99 for row in rows.values() for score in row["details"]["clip_iqa_scores"])
    compare(metric, rows, peer_of(protocol, metric), file, 2e-4)
