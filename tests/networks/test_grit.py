"""A tiny GRiT: its shortcuts against the plain computation, its file, and its path on the pretend GPU."""

from itertools import product

import msgspec
import numpy as np
import pytest
import torch
import torch.nn.functional as F
from torchvision.ops import roi_align

import harness
from benchmarks.seeding.grit import GRAMMAR, SMALL, write_grit
from benchmarks.stand_ins import shrink, stand_in
from harness.doctor.answers.grit import CHECKS
from harness.errors import CaseError, InputError
from harness.networks import grit
from harness.networks.grit import backbone
from harness.networks.grit.architecture import BackboneSizes
from harness.networks.grit.pooling import pool_boxes
from harness.networks.grit.text import TEXT, WORDS
from harness.networks.seeded import seeded_state
from tests.support.grit import RULES, definition, load_network, measured, vocabulary_file
from tests.support.videos import panning

FRAMES = panning(3, (200, 120), step=60)


def small_weight(**changes):
    weight = definition().weights["object_detector"]
    architecture = weight.architecture | SMALL["grit"]
    changed = {name: architecture[name] | values for name, values in changes.items()}
    return msgspec.structs.replace(weight, architecture=architecture | changed)


@pytest.fixture(scope="module")
def checkpoint(tmp_path_factory):
    path = tmp_path_factory.mktemp("grit") / "grit.pth"
    write_grit(small_weight(), path, box_side=80)
    return path


@pytest.fixture(scope="module")
def network(checkpoint):
    return load_network(small_weight(), checkpoint)


def picture(pixels):
    return torch.from_numpy(pixels).permute(2, 0, 1).float()


def plain_attention(state, stem, tokens, heads):
    """Attention within one window or map [rows, columns, width], with every score written out."""
    rows, columns, _ = tokens.shape
    qkv = F.linear(tokens, state[f"{stem}qkv.weight"], state[f"{stem}qkv.bias"])
    queries, keys, values = qkv.unflatten(2, (3, heads, -1)).unbind(2)
    scores = torch.einsum("yxhc,vuhc->hyxvu", queries, keys) / queries.shape[3] ** 0.5
    for name, side, terms in (("h", rows, "yxhc,yvc->hyxv"), ("w", columns, "yxhc,xuc->hyxu")):
        table = F.interpolate(state[f"{stem}rel_pos_{name}"].T[None], 2 * side - 1, mode="linear")[0].T
        offsets = torch.arange(side)[:, None] - torch.arange(side) + side - 1
        scores += torch.einsum(terms, queries, table[offsets]).unsqueeze(4 if name == "h" else 3)
    mixed = torch.einsum("hyxk,khc->yxhc", scores.flatten(3).softmax(3), values.flatten(0, 1))
    return F.linear(mixed.flatten(2), state[f"{stem}proj.weight"], state[f"{stem}proj.bias"])


@pytest.mark.parametrize(("grid", "scores_at_once"), [((7, 8), 1 << 23), ((2, 6), 1 << 23), ((7, 8), 300)])
def test_attention_equals_that_of_padded_windows_and_of_the_whole_map(
    grid, scores_at_once, route, monkeypatch
):
    monkeypatch.setitem(backbone._SCORES_AT_ONCE, "cpu", scores_at_once)
    sizes = msgspec.convert(SMALL["grit"]["backbone"], BackboneSizes)
    state = seeded_state(backbone.backbone_layout(sizes), {"qkv.bias": 10})
    tokens = torch.randn(*grid, sizes.width, generator=torch.Generator().manual_seed(0))
    for number, (height, width) in enumerate([(sizes.window, sizes.window), grid]):
        padded = F.pad(tokens, (0, 0, 0, -grid[1] % width, 0, -grid[0] % height))
        for top, left in product(range(0, grid[0], height), range(0, grid[1], width)):
            window = padded[top : top + height, left : left + width]
            window[:] = plain_attention(
                state, f"backbone.bottom_up.blocks.{number}.attn.", window, sizes.heads
            )
        block = backbone._Block(dict(state), number, sizes)
        assert block._attention_out(block._attend(tokens)).allclose(padded[: grid[0], : grid[1]], atol=1e-5)


def test_pooling_equals_torchvisions_for_boxes_inside_outside_and_empty():
    generator = torch.Generator().manual_seed(0)
    level = torch.randn(1, 5, 9, 14, generator=generator)
    corners = torch.rand(200, 2, 2, generator=generator) * 30 - 8
    boxes = corners.sort(1).values.flatten(1)
    boxes[:3] = torch.tensor([[2, 3, 2, 8], [0, 0, 14, 9], [4, 4, 4.01, 4.01]])
    for side in (3, 7):
        assert pool_boxes(level, boxes, side).allclose(
            roi_align(level, [boxes], side, aligned=True), atol=1e-5
        )


def test_dropping_hopeless_boxes_early_changes_no_box(network, checkpoint):
    """With a threshold of zero nothing is dropped, and the true threshold is applied afterwards."""
    thorough = load_network(small_weight(cascade={"threshold": 0}), checkpoint).model
    for pixels in FRAMES:
        with network.active() as model:
            found = model.detect(picture(pixels))
            proposals = thorough._proposer(found.features, thorough._cascade)
            boxes, scores = thorough._cascade(found.features, proposals, pixels.shape[:2])
        assert 1 < len(found.boxes) < len(boxes)
        assert found.boxes.allclose(boxes[scores > 0.5], atol=1e-3)


def test_a_text_depends_on_its_box_alone(network):
    with network.active() as model:
        boxes, features = model.detect(picture(FRAMES[0]))
        seen = model.text.read(features, boxes)
        classes, captions = (model.text.write(seen, task) for task in ("class", "caption"))
        assert captions == [
            model.text.write(model.text.read(features, box[None]), "caption")[0] for box in boxes
        ]
    assert len(set(captions)) > 1
    assert all(5 <= len(caption.split()) <= 8 for caption in captions)
    assert set(classes) <= {*GRAMMAR["noun"][0], "teddy bear", "frisbee"}


def test_a_text_that_never_ends_is_cut_and_no_token_comes_twice_in_a_row(checkpoint, tmp_path):
    state = torch.load(checkpoint)["model"]
    state[f"{TEXT}output.bias"][[GRAMMAR["noun"][0][name] for name in ("dog", "cat")]] = torch.tensor(
        [200, 100]
    ).half()
    # The original ignores a tensor that it has no place for, such as this buffer of older detectron2.
    torch.save(state | {"pixel_mean": torch.ones(3, 1, 1)}, tmp_path / "bare.pth")
    with load_network(small_weight(), tmp_path / "bare.pth").active() as model:
        boxes, features = model.detect(picture(FRAMES[0]))
        assert model.text.write(model.text.read(features, boxes[:1]), "class") == ["dog cat " * 19 + "dog"]


def test_the_seeded_grammar_names_the_vocabularys_pieces():
    pieces = vocabulary_file().read_text().split("\n")
    assert all(pieces[number] == piece for named, _ in GRAMMAR.values() for piece, number in named.items())


def test_the_real_architecture_has_as_many_values_as_the_original():
    shapes = grit.layout(definition().weights["object_detector"].architecture)
    mask_head = 4 * (256 * 256 * 9 + 256) + (256 * 256 * 4 + 256) + 257
    assert sum(torch.Size(shape).numel() for shape in shapes.values()) + mask_head == 208_627_543


@pytest.mark.parametrize(
    ("name", "change", "reason"),
    [
        (grit.OUTPUT_WEIGHT, lambda state: state[WORDS] + 1, "different values for .*words.weight"),
        (
            "roi_heads.text_decoder_det.textual.output.bias",
            lambda _: torch.ones(30522).half(),
            "different values",
        ),
        ("backbone.top_block.p6.bias", lambda _: torch.full((8,), torch.nan), "p6.bias is not finite"),
        ("roi_heads.box_head.3.fc1.bias", lambda _: torch.ones(1), "unexpected roi_heads.box_head.3"),
    ],
)
def test_a_file_that_does_not_fit_is_refused(name, change, reason, checkpoint, tmp_path):
    state = torch.load(checkpoint)["model"]
    torch.save({"model": state | {name: change(state)}}, tmp_path / "changed.pth")
    with pytest.raises(InputError, match=reason):
        load_network(small_weight(), tmp_path / "changed.pth")


def test_output_that_is_not_finite_fails_the_row_and_is_no_empty_frame(network):
    with network.active() as model, pytest.raises(CaseError, match="non-finite"):
        model.detect(picture(FRAMES[0]) * torch.inf)


def test_a_frame_of_one_pixel_is_scored(network):
    assert measured("object_class", [FRAMES[0][:1, :1].copy()], network, object="zebra").raw == 0


def test_doctor_fails_untrained_weights_and_passes_a_detector_that_sees_the_ball(network, monkeypatch):
    with network.active() as model:
        assert not CHECKS["grit"](model, network.device)[0]
        found = model.detect(picture(FRAMES[0]))._replace(
            boxes=torch.tensor([[0, 0, 640, 480], [312.0, 168, 489, 355]])
        )
        monkeypatch.setattr(model, "detect", lambda _: found)
        for caption, verdict in (("the ball is red", True), ("a covered wall", False)):
            monkeypatch.setattr(model.text, "write", lambda *_, caption=caption: [caption])
            assert CHECKS["grit"](model, network.device)[0] is verdict


def test_four_dimensions_share_one_detection_and_agree_on_the_pretend_gpu(
    checkpoint, tmp_path, monkeypatch, pretend_cuda
):
    protocol = stand_in("vbench_v1", tmp_path / "small", files={"object_detector": checkpoint}, edit=shrink)
    detect, detected = grit.Grit.detect, []
    monkeypatch.setattr(grit.Grit, "detect", lambda *given: detected.append(1) or detect(*given))

    def rows(device, names=tuple(RULES), **fields):
        metrics = [f"vbench_{name}" for name in names]
        with harness.Scorer(protocol, metrics=metrics, options=harness.Options(device)) as scorer:
            return scorer.score(np.stack(FRAMES), fps=8, **fields)

    alone = rows("cpu", ["object_class"], object="zebra")["vbench_object_class"]
    name = alone.details["detections"][-1]["read"][0]["class"]
    fields = {"object": name, "objects": f"{name} and dog", "color": "red"}
    fields |= {"object_a": name, "object_b": "dog", "relationship": "on the left of"}
    detected.clear()
    expected = rows("cpu", **fields)
    assert len(detected) == len(FRAMES)
    assert {row.status for row in expected.values()} == {"ok"}
    assert expected["vbench_object_class"].raw >= 14 / 16
    with pretend_cuda() as device:
        found = rows("cuda:0", **fields)
    assert device.tally.pictures == len(FRAMES)
    assert {name: row.details for name, row in found.items()} == {
        name: row.details for name, row in expected.items()
    }
