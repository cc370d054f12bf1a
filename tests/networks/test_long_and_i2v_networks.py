"""DINOv2, DreamSim, CoTracker2 and the score tables, at small sizes. `make parity` has the real ones."""

import io
import json
import zipfile

import pytest
import safetensors.torch
import torch
from msgspec.structs import replace

from benchmarks.seeding.long_and_i2v import SEEDERS, SMALL
from harness.doctor.answers.long_and_i2v import CHECKS
from harness.networks import cotracker2, dinov2, dreamsim, score_table
from harness.networks.dino import Size
from harness.networks.seeded import seeded_state
from harness.protocol.shipped import load_protocol

CPU = torch.device("cpu")
WEIGHTS = {
    each.network: replace(each, architecture=each.architecture | SMALL.get(each.network, {}))
    for name in ("vbench_long_v1", "vbench_i2v_v1")
    for each in load_protocol(name).definition.weights.values()
    if each.network in CHECKS
}
PICTURES = torch.rand(2, 3, 224, 224, generator=torch.Generator().manual_seed(0))


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("seeded")
    for network, seed in SEEDERS.items():
        seed(WEIGHTS[network], folder / network)
    return folder


def load_dreamsim(files, replaced=None):
    """The stand-in, with some members of its archive replaced, or removed by None."""
    with zipfile.ZipFile(files / "dreamsim") as old, zipfile.ZipFile(file := io.BytesIO(), "w") as new:
        for name, content in ({name: old.read(name) for name in old.namelist()} | (replaced or {})).items():
            if content is not None:
                new.writestr(name, content)
    architecture = WEIGHTS["dreamsim"].architecture
    return dreamsim.load(file.getvalue(), architecture, CPU, seeded_state(Size.of(architecture).layout()))


def adapter_with(files, **changes):
    settings = json.loads(zipfile.Path(files / "dreamsim", dreamsim.ADAPTER_SETTINGS_FILE).read_text())
    return {dreamsim.ADAPTER_SETTINGS_FILE: json.dumps(settings | changes)}


def test_dreamsim_scales_its_adapter_by_the_archives_own_settings(files):
    factors = safetensors.torch.load(zipfile.Path(files / "dreamsim", dreamsim.ADAPTER_FILE).read_bytes())
    doubled = {name: tensor * (2 if "lora_B" in name else 1) for name, tensor in factors.items()}
    plain, by_alpha, by_factors = (
        load_dreamsim(files, replaced)(PICTURES)
        for replaced in (
            {},
            adapter_with(files, lora_alpha=16),
            {dreamsim.ADAPTER_FILE: safetensors.torch.save(doubled)},
        )
    )
    torch.testing.assert_close(by_alpha, by_factors)
    assert (plain - by_alpha).abs().max() > 0.01
    assert plain.shape == (2, 32 + 2 * 16)
    assert plain.mean(dim=1).abs().max() < 1e-6


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"r": 8}, "has shape"),
        ({"target_modules": ["qkv", "fc1"]}, "missing"),
        ({"target_modules": []}, "unexpected"),
        ({"bias": "all"}, "bias"),
        ({"use_rslora": True}, "not supported"),
        ({"alpha_pattern": {"qkv": 2}}, "alpha_pattern"),
    ],
)
def test_dreamsim_refuses_an_adapter_that_it_would_merge_wrongly(files, changes, cause):
    with pytest.raises(ValueError, match=cause):
        load_dreamsim(files, adapter_with(files, **changes))


def test_dreamsim_refuses_an_incomplete_archive(files):
    with pytest.raises(KeyError, match="adapter_model"):
        load_dreamsim(files, {dreamsim.ADAPTER_FILE: None})
    with pytest.raises(ValueError, match="zip"):
        dreamsim.load(
            b"<html>", (each := WEIGHTS["dreamsim"].architecture), CPU, seeded_state(Size.of(each).layout())
        )


def test_dinov2_equals_transformers_where_no_position_is_resampled():
    import transformers

    architecture = WEIGHTS["dinov2"].architecture | {"grid": 16}
    state = seeded_state(dinov2.layout(architecture), {"lambda1": 10})
    config = transformers.Dinov2Config(hidden_size=32, num_hidden_layers=2, num_attention_heads=2)
    stock = transformers.Dinov2Model.from_pretrained(None, config=config, state_dict=dict(state)).eval()
    found = dinov2.load(state, architecture, CPU)(PICTURES)
    torch.testing.assert_close(found, stock(PICTURES).pooler_output, atol=1e-5, rtol=0)


def load_cotracker2(files):
    return cotracker2.load(torch.load(files / "cotracker2"), WEIGHTS["cotracker2"].architecture, CPU)


@pytest.mark.parametrize(
    ("frames", "final"), [(5, [5]), (8, [8]), (9, [4, 5]), (12, [4, 8]), (13, [4, 4, 5])]
)
def test_cotracker2_gives_each_frame_once_and_starts_at_the_points(files, frames, final):
    model, places = load_cotracker2(files), torch.tensor([[10.0, 20], [40, 30]])
    features = torch.randn(frames, 12, 16, 128, generator=torch.Generator().manual_seed(0))
    values = list(map(model.start(places, frames).step, features))
    assert [len(each) for each in values if len(each)] == final
    assert torch.cat(values)[0].equal(places)


@pytest.mark.parametrize("text", [b"0.5: 1", b"[1, 2]", b"0: a\n1: b", b"{"])
def test_a_table_needs_two_points(text):
    with pytest.raises(ValueError, match=r"Expected|parsing"):
        score_table.load(text, {}, CPU)


def test_no_stand_in_gives_its_known_answer(files):
    architecture = WEIGHTS["dinov2"].architecture
    models = {
        "cotracker2": load_cotracker2(files),
        "dinov2": dinov2.load(seeded_state(dinov2.layout(architecture)), architecture, CPU),
        "dreamsim": load_dreamsim(files),
        "score_table": score_table.load((files / "score_table").read_bytes(), {}, CPU),
    }
    assert {name: check(models[name], CPU)[0] for name, check in CHECKS.items()} == dict.fromkeys(
        models, False
    )
    assert CHECKS["score_table"](score_table.load(b"0: 0\n0.5: 0.93\n1: 1", {}, CPU), CPU)[0]
